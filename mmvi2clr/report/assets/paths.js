// Where the videos are. The page knows their folder both relative to itself and as it was when the
// page was written, so it works if the project has moved, if it is served, and if it was sent alone.

// A file name that is not UTF-8 arrives with its bytes as lone surrogates.
const RAW_BYTE = /([\udc80-\udcff])/u;

function encodePath(path) {
  const encode = (part, n) => (n % 2 ? `%${(part.charCodeAt(0) - 0xdc00).toString(16)}` : encodeURIComponent(part));
  return path.split(RAW_BYTE).map(encode).join('').replaceAll('%2F', '/');
}

const blobOf = (text) =>
  new Blob(text.split(RAW_BYTE).map((part, n) => (n % 2 ? Uint8Array.of(part.charCodeAt(0)) : part)), { type: 'text/csv' });

function splitAddress(address) {
  const [, path = address, start = '', end = ''] = address.match(/^(.+)#t=([\d.]*),?([\d.]*)$/s) ?? [];
  return { path, start, end };
}

const root = { url: new URL(encodePath(data.root.relative), location.href), path: data.root.absolute };
const urlOf = (name) => new URL(`./${encodePath(splitAddress(name).path)}`, root.url).href;
const folderOf = (path) => path.slice(0, path.lastIndexOf('/') + 1);
const parentOf = (folder) => folderOf(folder.slice(0, -1));

// A name is a path from the videos' folder, and may begin with '../'.
const joined = (folder, name) => (name.startsWith('../') ? joined(parentOf(folder), name.slice(3)) : folder + name);
const relative = (folder, path) => (path.startsWith(folder) ? path.slice(folder.length) : `../${relative(parentOf(folder), path)}`);
const pathOf = (name) => joined(root.path, name);
const nameOfPath = (path) => relative(root.path, path);

// Of one file's old and new path, the folders that differ.
function withoutCommonEnd(before, after) {
  const [from, to] = [before.split('/'), after.split('/')];
  while (from.length > 1 && to.length > 1 && from.at(-1) === to.at(-1)) [from, to].forEach((parts) => parts.pop());
  return [from, to].map((parts) => `${parts.join('/')}/`);
}

// Only its wording tells a file that is not there from one that the browser cannot play.
// Firefox has the same words for both.
const isMissing = (video) => /MEDIA_ELEMENT_ERROR|not found/i.test(video.error?.message ?? '');
const mayBeMissing = (video) => isMissing(video) || /failed to open/i.test(video.error?.message ?? '');

function exists(url) {
  return new Promise((resolve) => {
    const video = html('video', { preload: 'metadata', src: url });
    video.onloadedmetadata = () => resolve(true);
    video.onerror = () => resolve(!mayBeMissing(video));
  });
}

async function findRoot() {
  const asWritten = new URL(encodePath(data.root.absolute), location.href);
  const bytesOf = (url) => unescape(url.pathname);
  if (location.protocol !== 'file:' || bytesOf(asWritten) === bytesOf(root.url)) return;
  if (await exists(urlOf(data.root.sample))) root.path = decodeURIComponent(root.url.pathname);
  else root.url = asWritten;
}

const rootFound = findRoot().catch(() => {});

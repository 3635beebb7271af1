// A video as a card, and a grid of them.
const { videos } = data.gallery;
const shownAt = new Map(videos.map((video) => [video.at, video]));
const videoAt = (at) => shownAt.get(at) ?? { at, name: listed.names[at] };
const canSeeFiles = videos.some((video) => video.picture);

// How many cards of a kind this view had when the user left it.
const grown = (kind) => history.state?.grown?.[kind] ?? 0;

const groupBox = (what, places, afterEnter) =>
  nameBox(what, () => places.map((at) => labels[at]), (label) => giveLabel(places, label), afterEnter);
const videoBox = (at, afterEnter) => groupBox(listed.names[at], [at], afterEnter);

// A video without a preview shows a frame of its file, but only while it is on the screen,
// since a browser allows few players at once.
const STILL_DELAY = 300; // ms, so that typing and scrolling do not wait for players
const stills = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.querySelector('video')?.remove();
    clearTimeout(target.timer);
    if (isIntersecting) target.timer = setTimeout(showStill, STILL_DELAY, target);
  }
});

async function showStill(picture) {
  await rootFound;
  const src = `${urlOf(picture.title)}#t=${splitAddress(picture.title).start || 0}`;
  if (picture.isConnected) picture.append(html('video', { preload: 'metadata', src }));
}

function copyButton(at) {
  const copy = button({ class: 'link copy', title: pathOf(listed.names[at]) }, async () => {
    const path = pathOf(listed.names[at]);
    try {
      await navigator.clipboard.writeText(path);
      copy.textContent = 'Copied';
    } catch {
      prompt('Its path:', path);
    }
  }, 'Copy path');
  return copy;
}

// A click on its picture opens the viewer, which then goes through `places`.
function memberCard(places, number, extras = []) {
  const at = places[number];
  const picture = preview(videoAt(at));
  if (canSeeFiles && !shownAt.has(at)) stills.observe(picture);
  return html('figure', { 'data-at': at },
    button({ class: 'watch', 'aria-label': `Watch ${listed.names[at]}` }, () => openViewer(places, number), picture),
    videoBox(at),
    html('div', { class: 'extras' }, extras),
    html('figcaption', { title: listed.names[at] }, fileName(listed.names[at])),
    html('div', { class: 'extras' }, copyButton(at)));
}

function memberGrid(places, { extras = () => [], pageSize = 48, atLeast = 0 } = {}) {
  const card = (at, number) => memberCard(places, number, extras(at));
  return paged('members', places, card, pageSize, Math.max(atLeast, grown('members')));
}

const previewsFirst = (places) =>
  [...places.filter((at) => shownAt.has(at)), ...places.filter((at) => !shownAt.has(at))];

function focusCard({ name, stills: pictures }) {
  return html('div', { class: 'card' },
    html('div', { class: 'three' }, pictures.map((picture) => preview({ ...picture, name }))), html('small', {}, fileName(name)));
}

function pairCard([copy, original, similarity]) {
  const pair = [copy, original];
  return html('div', { class: 'card pair' },
    memberCard(pair, 0), memberCard(pair, 1), html('small', {}, `Similarity ${similarity}`));
}

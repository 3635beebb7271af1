// What the gallery and the timeline both have above them: the tally, Undo and Download.
const MOST_SUGGESTED_NAMES = 1000;
const UNLIKE = 'Unlike the labelled videos';
const sharesStorage = location.protocol !== 'file:' || navigator.userAgent.includes('Chrome/');

const describeRename = (before, after, names) =>
  (names.includes(after) ? `Merged “${before}” into “${after}”` : `Renamed “${before}” to “${after}”`);

// `unsaved` says what was never downloaded, or is ''.
function showTally({ tally, unsaved, names, canUndo }) {
  byId('tally').textContent = tally;
  byId('unsaved').textContent = unsaved && `${unsaved} ${storage.fault}`.trim();
  byId('undo').disabled = !canUndo;
  byId('download').disabled = !names.length && !unsaved && !typing;
  byId('download').classList.toggle('primary', Boolean(unsaved));
  const options = names.slice(0, MOST_SUGGESTED_NAMES).sort().map((value) => html('option', { value }));
  byId('classes').replaceChildren(...options);
}

// A download that may lack some of the project's labels is named after its page, and a note says
// why. `unknown` counts the labelled videos in the browser that no page has given a path for.
function nameDownload(stem, unknown, reason = '') {
  if (unknown) reason = `This browser also holds labels of ${counted(unknown, 'video')} whose place it does not know. A newly written page of those videos has them.`;
  if (!sharesStorage) reason = 'This browser keeps each page’s labels apart, and forgets them if the page moves. Download before you leave this page.';
  const page = decodeURIComponent(fileName(location.pathname)).replace(/\.html$/, '');
  byId('download').dataset.name = reason ? `${stem}_of_${page}.csv` : `${stem}.csv`;
  byId('download').firstElementChild.textContent = byId('download').dataset.name;
  byId('partial').textContent = reason && `${reason} Give the next command all of your downloads, the latest last, each after a --labels.`;
}

// While something is being typed, the keys undo the typing, as they do anywhere.
addEventListener('keydown', (event) => {
  if (event.key !== 'z' || !(event.ctrlKey || event.metaKey) || event.target.id === 'find') return;
  event.preventDefault();
  if (typing) dropTyping();
  else if (!event.repeat) byId('undo').onclick();
});

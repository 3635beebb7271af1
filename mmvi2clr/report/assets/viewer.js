// One video after another, large, with a key for each of the commonest classes.
const viewer = byId('viewer');
const viewerPlayer = new Player(byId('screen'));
const MOST_HOTKEYS = 9;
const watching = { places: [], number: 0 };
let hotkeys = [];

const watchedPlace = () => watching.places[watching.number];

// A class keeps its key while the viewer is open, although the counts change.
function assignHotkeys(kept) {
  const predicted = commonest(listed.predicted ?? []);
  const names = [...new Set([...classCounts(), ...predicted].map(([name]) => name))].filter(Boolean);
  hotkeys = [...new Set([...kept, ...names])].slice(0, MOST_HOTKEYS);
}

function openViewer(places, number) {
  const known = new Set(labels);
  watching.places = places;
  // Those of an earlier visit stay too, unless there are more classes than keys.
  assignHotkeys(known.size > MOST_HOTKEYS ? [] : hotkeys.filter((name) => known.has(name)));
  viewer.showModal();
  watch(number);
}

function watch(number) {
  watching.number = clamp(number, 0, watching.places.length - 1);
  const at = watchedPlace();
  const { start, end } = splitAddress(listed.names[at]);
  viewerPlayer.show(videoAt(at), { start: Number(start), end: end ? Number(end) : Infinity, play: true, loop: true });
  byId('watched').textContent = listed.names[at];
  byId('progress').textContent = `${thousands(watching.number + 1)} of ${thousands(watching.places.length)}`;
  if (number >= watching.places.length) byId('progress').append(', the last');
  byId('previous').disabled = watching.number === 0;
  byId('following').disabled = watching.number === watching.places.length - 1;
  byId('viewer-name').replaceChildren(videoBox(at, watchNext));
  drawChoices();
  viewer.focus();
}

const watchNext = () => watch(watching.number + 1);

function choose(label) {
  giveLabel([watchedPlace()], label);
  watchNext();
}

// Enter never replaces a label that the user gave.
function confirmPrediction() {
  const at = watchedPlace();
  if (listed.predicted?.[at] && !labels[at]) choose(listed.predicted[at]);
  else watchNext();
}

function drawChoices() {
  const at = watchedPlace();
  const choices = hotkeys.map((name, number) =>
    button({ class: 'pill', 'aria-pressed': name === labels[at] }, () => choose(name), html('kbd', {}, `${number + 1}`), name));
  if (listed.predicted?.[at] && !labels[at]) {
    choices.unshift(button({ class: 'pill primary' }, confirmPrediction, html('kbd', {}, 'Enter'), describePrediction(at)));
  }
  byId('choices').replaceChildren(...choices);
  byId('doubt').textContent = listed.predicted?.[at] && labels[at] ? `Predicted: ${describePrediction(at)}` : '';
}

const VIEWER_KEYS = {
  ' ': () => viewerPlayer.toggle(),
  ArrowLeft: () => watch(watching.number - 1),
  ArrowRight: watchNext,
  Enter: confirmPrediction,
  Delete: () => giveLabel([watchedPlace()], ''),
  Backspace: () => giveLabel([watchedPlace()], ''),
};

// This listens on the way down, ahead of the video's own controls.
viewer.addEventListener('keydown', (event) => {
  const pressesButton = event.target.matches('button') && ['Enter', ' '].includes(event.key);
  if (event.target.matches('input') || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  const hotkey = /^[1-9]$/.test(event.key) && hotkeys[event.key - 1];
  if (hotkey || VIEWER_KEYS[event.key]) {
    event.preventDefault();
    event.stopPropagation();
    if (hotkey) choose(hotkey);
    else VIEWER_KEYS[event.key]();
  } else if (/^\p{L}$/u.test(event.key)) {
    viewer.querySelector('.name-box').focus(); // and the letter goes there
  }
}, true);

// After an undo, the viewer goes back to that video.
function watchAgain(places) {
  const number = watching.places.indexOf(places[0]);
  if (viewer.open && number >= 0) watch(number);
}

byId('previous').onclick = VIEWER_KEYS.ArrowLeft;
byId('following').onclick = watchNext;
byId('viewer-undo').onclick = () => byId('undo').onclick();
byId('close').onclick = () => viewer.close();
viewer.onclose = () => viewerPlayer.stop();
addEventListener('labelled', () => {
  if (!viewer.open) return;
  assignHotkeys(hotkeys);
  drawChoices();
});

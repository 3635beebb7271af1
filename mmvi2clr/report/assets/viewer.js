// One video after another, large, with a number key for each of the first classes.
const viewer = byId('viewer');
const viewerPlayer = new Player(byId('screen'));
const MOST_HOTKEYS = 9;
const DOUBLE_CLICK = 500; // ms
const watching = { places: [], number: 0, since: 0, classes: new Set() };

// There is none after the last video, so that one key too many changes nothing.
const watchedPlace = () => watching.places[watching.number];

// A class keeps its key in all of the project's pages. Only one that has gone can lose it.
function assignHotkeys() {
  const names = classNames();
  const hotkeys = [...project.hotkeys];
  for (const name of names.filter((each) => !hotkeys.includes(each))) {
    const free = hotkeys.length < MOST_HOTKEYS ? hotkeys.length : hotkeys.findIndex((each) => !names.includes(each));
    if (free === hotkeys.length || (free >= 0 && labels.includes(name))) hotkeys[free] = name;
  }
  if (hotkeys.some((name, number) => name !== project.hotkeys[number])) project.edit(() => (project.hotkeys = hotkeys));
  for (const name of names) watching.classes.add(name);
}

// The viewer has an entry in the history, so that Back closes it.
let isAtViewersEntry = Boolean(history.state?.isViewer);

function openViewer(places, number) {
  if (!history.state?.isViewer) {
    rememberPlace();
    history.replaceState({ ...history.state, isUnderViewer: true }, '');
    history.pushState({ ...history.state, isUnderViewer: false, isViewer: true }, '');
  }
  isAtViewersEntry = true;
  Object.assign(watching, { places, classes: new Set() });
  viewer.showModal();
  watch(number);
}

addEventListener('popstate', ({ state }) => {
  commitTyping();
  if (viewer.open) viewer.close();
  else if (isAtViewersEntry && state?.isUnderViewer) history.back(); // It was closed already.
  isAtViewersEntry = Boolean(state?.isViewer);
});

function watch(number) {
  commitTyping();
  const total = watching.places.length;
  Object.assign(watching, { number: clamp(number, 0, total), since: performance.now() });
  const at = watchedPlace();
  const hasEnded = at === undefined;
  viewer.classList.toggle('ended', hasEnded);
  byId('watched').textContent = hasEnded ? 'That was the last video' : listed.names[at];
  byId('progress').textContent = `${thousands(Math.min(total, watching.number + 1))} of ${thousands(total)}`;
  byId('previous').disabled = watching.number === 0;
  byId('following').disabled = hasEnded;
  viewer.focus();
  if (hasEnded) return viewerPlayer.stop();
  const { start, end } = splitAddress(listed.names[at]);
  viewerPlayer.show(videoAt(at), { start: Number(start), end: end ? Number(end) : Infinity, play: true, loop: true });
  byId('viewer-name').replaceChildren(videoBox(at, watchNext));
  drawChoices();
}

const watchNext = () => watch(watching.number + 1);

function choose(label) {
  giveLabel([watchedPlace()], label);
  watchNext();
}

// Enter never replaces a label that the user gave.
function confirmPrediction() {
  const at = watchedPlace();
  const label = isOpen(at) && (labels[at] || predictionOf(at));
  if (label) choose(label);
  else watchNext();
}

function drawChoices() {
  const at = watchedPlace();
  assignHotkeys();
  const choices = project.hotkeys.map((name, number) => watching.classes.has(name) &&
    button({ class: 'pill choice', 'aria-pressed': name === labels[at] }, () => choose(name), html('kbd', {}, `${number + 1}`), name));
  byId('choices').replaceChildren(...choices.filter(Boolean));
  const predicted = predictionOf(at) && `${predictionOf(at)}, ${percent(listed.confidences[at])} sure`;
  let remark = '';
  if (isSuspected(at)) remark = `This label may be wrong. The other labels suggest ${predicted}.`;
  else if (isUnlike(at)) remark = `${UNLIKE}.`;
  else if (predicted && !labels[at]) remark = button({ class: 'pill primary choice' }, confirmPrediction, html('kbd', {}, 'Enter'), predicted);
  byId('prediction')?.replaceChildren(remark);
}

const MOVING_KEYS = { ArrowLeft: () => watch(watching.number - 1), ArrowRight: watchNext };
const VIDEO_KEYS = {
  ' ': () => viewerPlayer.toggle(),
  Enter: confirmPrediction,
  Delete: () => giveLabel([watchedPlace()], ''),
  Backspace: () => giveLabel([watchedPlace()], ''),
};

// This listens on the way down, ahead of the video's own controls.
viewer.addEventListener('keydown', (event) => {
  const { key, target, repeat } = event;
  const pressesButton = target.matches('button') && ['Enter', ' '].includes(key) && !repeat;
  if (target.matches('input') || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  const hotkey = /^[1-9]$/.test(key) && project.hotkeys[key - 1];
  const action = watching.classes.has(hotkey) ? () => choose(hotkey) : VIDEO_KEYS[key];
  if (action || MOVING_KEYS[key]) {
    event.preventDefault();
    event.stopPropagation();
    if (!action) MOVING_KEYS[key]();
    else if (!repeat && watchedPlace() !== undefined) action();
  } else if (/^[\p{L}0]$/u.test(key)) {
    viewer.querySelector('.name-box').focus(); // and the letter goes there
  }
}, true);

// The second half of a double click or tap would label a video that nobody has seen.
viewer.addEventListener('click', (event) => {
  const mayBeSecond = event.detail > 1 || event.pointerType === 'touch';
  if (mayBeSecond && performance.now() - watching.since < DOUBLE_CLICK && event.target.closest('.choice')) event.stopPropagation();
}, true);

// After an undo, the viewer goes back to that video.
function watchAgain(places) {
  const number = watching.places.indexOf(places[0]);
  if (viewer.open && number >= 0) watch(number);
}

byId('previous').onclick = MOVING_KEYS.ArrowLeft;
byId('following').onclick = watchNext;
byId('viewer-undo').onclick = () => byId('undo').onclick();
byId('close').onclick = () => viewer.close();
viewer.onclose = () => viewer.open || viewerPlayer.stop();
addEventListener('labelled', () => viewer.open && watchedPlace() !== undefined && drawChoices());

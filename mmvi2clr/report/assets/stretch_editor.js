// The chosen stretch: its player, its name and its borders.
const player = new Player(byId('screen'));
const middleOf = ({ start, end }) => (start + end) / 2;
const chosenTime = () => middleOf(chosenStretch());
const describeSpan = ({ start, end }) => `${clock(start, 1)} to ${clock(end, 1)}`;

function previewNear(recording, time, { start, end }) {
  const inside = recording.previews.filter((each) => start <= each.time && each.time <= end);
  return inside.sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time))[0] ?? {};
}

function describeFound(recording, stretch) {
  const { cluster, label, confidence, isUnlike } = foundAs(recording, stretch);
  if (cluster !== null) return `Cluster ${cluster}`;
  if (!label) return isUnlike ? UNLIKE : 'Nothing was found';
  const found = `${isUnconfirmed(recording, stretch) ? 'Not confirmed' : 'Found'}: ${project.current(label)}`;
  return confidence === null ? found : `${found}, ${percent(confidence)} sure`;
}

// Chooses the stretch at `time`, and shows that moment. Nothing else moves the selection.
function choose(recording, time, play = !player.video.paused) {
  commitTyping();
  if (recording !== shown.recording) {
    Object.assign(shown, { recording, from: 0, to: recording.duration });
    drawWhole();
  }
  shown.number = numberAt(recording.stretches, time);
  shown.time = time;
  player.show({ ...previewNear(recording, time, chosenStretch()), name: recording.name }, { start: time, play });
  byId('refusal').textContent = '';
  for (const field of byId('stretch').querySelectorAll('input')) field.refresh();
  drawEditor();
  revealChosen();
}

// The recording and time of the stretch before or after the chosen one, in the next recording too.
function neighbour(by) {
  const next = shown.recording.stretches[shown.number + by];
  const recording = next ? shown.recording : recordings[recordings.indexOf(shown.recording) + by];
  return recording && [recording, (next ?? recording.stretches.at(by > 0 ? 0 : -1)).start];
}

const step = (by) => neighbour(by) && choose(...neighbour(by));

function confirmAndGoOn() {
  editStretches([shown.recording], changeEach(holding(chosenTime()), adopted), 'Confirmed a stretch');
  if (neighbour(1)) step(1);
  else announce('That was the last stretch.');
}

function drawEditor() {
  const { recording } = shown;
  const last = recording.stretches.length - 1;
  shown.number = Math.min(shown.number, last);
  const stretch = chosenStretch();
  byId('recording').value = recordings.indexOf(recording);
  byId('stretch-title').textContent = `${describeSpan(stretch)} (${describeLength(stretch.end - stretch.start)})`;
  byId('stretch-found').replaceChildren(swatch(colourOfStretch(recording, stretch), describeFound(recording, stretch)));
  for (const id of ['start', 'start-here']) byId(id).disabled = shown.number === 0;
  for (const id of ['end', 'end-here', 'merge']) byId(id).disabled = shown.number === last;
  byId('previous').disabled = !neighbour(-1);
  byId('following').disabled = !neighbour(1);
  byId('confirm').disabled = !isUnconfirmed(recording, stretch);
  byId('delete').disabled = !titleOfStretch(recording, stretch);
}

const drawWhole = () => drawStrip(byId('whole-strip'), shown.recording);

// Says beside the times why an edit was not made. Tells whether it was.
function refuse(reason) {
  byId('refusal').textContent = reason;
  if (reason) announce(reason);
  return !reason;
}

byId('stretch-name').append(nameBox('this stretch',
  () => [labelOf(shown.recording, chosenStretch())],
  (name) => nameStretches([shown.recording], holding(chosenTime()), name, 'a stretch'),
  (box) => {
    confirmAndGoOn();
    box.select();
  }));

for (const side of ['start', 'end']) {
  const move = (time) => refuse(moveBorder(shown.recording, chosenTime(), side, time));
  byId(`${side}-here`).onclick = () => move(shown.time);
  makeField(byId(side), () => clock(chosenStretch()[side], 3), (text) =>
    (Number.isNaN(parseSeconds(text)) ? refuse(`“${text}” is not a time. Type seconds, or H:MM:SS.`) : move(parseSeconds(text))));

  // The player follows a handle, so that the border can be put on the very frame.
  const handle = byId(`${side}-handle`);
  let grabbedAt = null;
  const draggedTime = (event) => clamp(chosenStretch()[side] + (event.clientX - grabbedAt) * secondsPerPixel(), shown.from, shown.to);
  handle.onpointerdown = (event) => {
    event.stopPropagation();
    handle.setPointerCapture(event.pointerId);
    grabbedAt = event.clientX;
  };
  handle.onpointermove = (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    placeMark(handle.id, draggedTime(event));
    player.video.currentTime = draggedTime(event);
  };
  handle.onpointerup = (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    if (event.clientX === grabbedAt) clickAt(timeAt(event.clientX));
    else move(draggedTime(event));
  };
}

// The second half of a double click would do the same to the next stretch.
function onEdit(id, edit, timeOf) {
  byId(id).onclick = ({ detail }) => {
    if (detail > 1) return;
    const time = timeOf();
    edit(shown.recording, time);
    choose(shown.recording, time);
  };
}

onEdit('split', splitStretch, () => rounded(shown.time));
onEdit('merge', mergeWithNext, () => chosenStretch().start);
onEdit('delete', deleteStretch, () => chosenStretch().start);
byId('confirm').onclick = ({ detail }) => detail > 1 || confirmAndGoOn();
byId('previous').onclick = () => step(-1);
byId('following').onclick = () => step(1);
byId('recording').onchange = ({ target }) => choose(recordings[target.value], 0);

const STRIP_KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  '+': byId('zoom-in').onclick,
  '=': byId('zoom-in').onclick,
  '-': byId('zoom-out').onclick,
  ' ': () => player.toggle(),
  Enter: () => byId('stretch-name').querySelector('input').focus(),
};
zoomed.onkeydown = (event) => {
  if (!STRIP_KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  STRIP_KEYS[event.key]();
};
player.video.ontimeupdate = () => {
  if (!player.video.readyState || player.video.hidden) return;
  shown.time = player.video.currentTime;
  placeMark('playhead', shown.time);
};

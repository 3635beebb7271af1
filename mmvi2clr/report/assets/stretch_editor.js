// The chosen stretch: its player, its name and its borders.
const player = new Player(byId('screen'));
const middleOf = ({ start, end }) => (start + end) / 2;

function previewNear(recording, time, { start, end }) {
  const inside = recording.previews.filter((each) => start <= each.time && each.time <= end);
  return inside.sort((a, b) => Math.abs(a.time - time) - Math.abs(b.time - time))[0] ?? {};
}

function describeFound({ cluster, label, confidence }) {
  if (cluster !== null) return `Cluster ${cluster}`;
  if (!label) return 'Nothing was found';
  return confidence === null ? `Found: ${label}` : `Found: ${label}, ${percent(confidence)} sure`;
}

// Chooses the stretch at `time`, and shows that moment.
function choose(recording, time, play = !player.video.paused) {
  if (recording !== shown.recording) {
    Object.assign(shown, { recording, from: 0, to: recording.duration });
    drawWhole();
  }
  shown.number = numberAt(recording.stretches, time);
  shown.time = time;
  player.show({ ...previewNear(recording, time, chosenStretch()), name: recording.name }, { start: time, play });
  const read = () => [labelOf(shown.recording, chosenStretch())];
  const write = (name) => nameStretchAt(shown.recording, middleOf(chosenStretch()), name);
  byId('stretch-name').replaceChildren(nameBox('this stretch', read, write, nameNextStretch));
  drawEditor();
  revealChosen();
}

function step(by) {
  const next = shown.recording.stretches[shown.number + by];
  if (next) choose(shown.recording, next.start);
}

function nameNextStretch() {
  step(1);
  byId('stretch-name').querySelector('input').focus();
}

function drawEditor() {
  const { recording } = shown;
  const last = recording.stretches.length - 1;
  shown.number = Math.min(shown.number, last);
  const stretch = chosenStretch();
  byId('recording').value = recordings.indexOf(recording);
  byId('stretch-title').textContent =
    `${clock(stretch.start, 1)} to ${clock(stretch.end, 1)} (${describeLength(stretch.end - stretch.start)})`;
  byId('stretch-found').replaceChildren(swatch(colourOfStretch(recording, stretch), describeFound(foundAs(recording, stretch))));
  byId('start').value = clock(stretch.start, 3);
  byId('end').value = clock(stretch.end, 3);
  for (const id of ['start', 'start-here', 'previous']) byId(id).disabled = shown.number === 0;
  for (const id of ['end', 'end-here', 'following']) byId(id).disabled = shown.number === last;
}

const drawWhole = () => drawStrip(byId('whole-strip'), shown.recording);

for (const side of ['start', 'end']) {
  const move = (time) => moveBorder(shown.recording, side === 'start' ? shown.number - 1 : shown.number, time);
  byId(`${side}-here`).onclick = () => move(shown.time);
  byId(side).onchange = ({ target }) => {
    const time = parseSeconds(target.value);
    if (!Number.isNaN(time)) return move(time);
    announce(`“${target.value}” is not a time. Type seconds, or H:MM:SS.`);
    drawEditor();
  };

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

byId('split').onclick = () => {
  splitStretch(shown.recording, shown.time);
  choose(shown.recording, rounded(shown.time));
};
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
  if (!player.video.readyState) return;
  shown.time = player.video.currentTime;
  placeMark('playhead', shown.time);
};

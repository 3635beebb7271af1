// The stretches of each recording, with the user's names and borders, kept in the browser.
//
// `recording.found` is what the command found, and covers the recording without gaps.
// `recording.stretches` covers it too. Each has a `start`, an `end`, the number of its `source` in
// `found`, and the `name` that the user gave it, which is null if they gave none.
const { recordings } = data;
const SHORTEST = 0.04;
const undoable = [];

const foundAs = (recording, stretch) => recording.found[stretch.source];
const labelOf = (recording, stretch) => stretch.name ?? foundAs(recording, stretch).label;
const storedName = (recording) => `timeline/${recording.key}`;
const rounded = (seconds) => Math.round(1000 * seconds) / 1000;

function areSame(ours, theirs) {
  const isSame = ({ end, name }, number) => end === theirs[number].end && name === theirs[number].name;
  return ours.length === theirs.length && ours.every(isSame);
}

function numberAt(stretches, time) {
  const number = stretches.findIndex(({ end }) => time < end);
  return number < 0 ? stretches.length - 1 : number;
}

// The recording was sorted again. Every moment keeps its name, and the new borders are added.
function cutAnew(earlier, found) {
  const named = earlier.filter(({ name }) => name !== null);
  const { end: duration } = found.at(-1);
  const borders = [...named, ...found].flatMap(({ start, end }) => [start, end]).filter((time) => time <= duration);
  const times = [...new Set(borders)].sort((a, b) => a - b);
  const stretches = [];
  let source = 0;
  let next = 0;
  times.slice(0, -1).forEach((start, number) => {
    while (found[source].end <= start) source++;
    while (named[next]?.end <= start) next++;
    const name = named[next]?.start <= start ? named[next].name : null;
    const last = stretches.at(-1);
    if (last?.source === source && last.name === name) last.end = times[number + 1];
    else stretches.push({ start, end: times[number + 1], source, name });
  });
  return stretches;
}

// Tells whether there was anything new.
function loadStretches(recording) {
  const stored = storage.read(storedName(recording));
  if (!stored || stored.edition === recording.edition) return false;
  const stretches = stored.stretches.map(([start, end, source, name]) => ({ start, end, source, name }));
  recording.stretches = stored.digest === recording.digest ? stretches : cutAnew(stretches, recording.found);
  recording.edition = stored.edition;
  recording.isUnsaved = stored.isUnsaved;
  return true;
}

function saveStretches(recording, isUnsaved) {
  const edition = Math.random();
  const stretches = recording.stretches.map(({ start, end, source, name }) => [start, end, source, name]);
  recording.isUnsaved = isUnsaved;
  if (storage.write(storedName(recording), { edition, digest: recording.digest, isUnsaved, stretches })) {
    recording.edition = edition;
  }
}

function catchUp() {
  if (recordings.filter(loadStretches).length) dispatchEvent(new Event('labelled'));
}

// `change(recording)` gives a recording's new stretches. `action` says what was done.
function editStretches(among, change, action) {
  const changes = [];
  for (const recording of among) {
    loadStretches(recording);
    const before = recording.stretches;
    const after = change(recording);
    if (areSame(after, before)) continue;
    recording.stretches = after;
    saveStretches(recording, true);
    changes.push({ recording, before, after });
  }
  if (changes.length) {
    undoable.push({ action, changes });
    announce(`${action}.`);
  }
  dispatchEvent(new Event('labelled'));
}

function undo() {
  if (!undoable.length) return;
  catchUp();
  const { action, changes } = undoable.pop();
  if (changes.some(({ recording, after }) => !areSame(recording.stretches, after))) {
    announce('That cannot be undone, since another tab has changed the recording.');
  } else {
    for (const { recording, before } of changes) {
      recording.stretches = before;
      saveStretches(recording, true);
    }
    announce(`Undone: ${action}.`);
  }
  dispatchEvent(new Event('labelled'));
}

// Names the stretches for which `isMeant(recording, stretch)` holds.
function nameStretches(among, isMeant, name, what) {
  const change = (recording) =>
    recording.stretches.map((stretch) => (isMeant(recording, stretch) ? { ...stretch, name } : stretch));
  editStretches(among, change, name ? `Named ${what} “${name}”` : `Cleared ${what}`);
}

function nameStretchAt(recording, time, name) {
  nameStretches([recording], (_, { start, end }) => start <= time && time < end, name, 'a stretch');
}

// A stretch that was edited keeps its label, whatever a later run finds there.
function adopted(recording, stretch, changes) {
  return { ...stretch, name: stretch.name ?? (labelOf(recording, stretch) || null), ...changes };
}

// Moves the border after stretch `number`, but never past the far end of either neighbour.
function moveBorder(recording, number, wanted) {
  editStretches([recording], ({ stretches }) => {
    const [left, right] = [stretches[number], stretches[number + 1]];
    if (!left || !right || right.end - left.start < 2 * SHORTEST) return stretches;
    const time = rounded(clamp(wanted, left.start + SHORTEST, right.end - SHORTEST));
    return stretches.toSpliced(number, 2, adopted(recording, left, { end: time }), adopted(recording, right, { start: time }));
  }, 'Moved a border');
}

function splitStretch(recording, wanted) {
  const time = rounded(wanted);
  editStretches([recording], ({ stretches }) => {
    const number = numberAt(stretches, time);
    const whole = stretches[number];
    if (time < whole.start + SHORTEST || time > whole.end - SHORTEST) return stretches;
    return stretches.toSpliced(number, 1, { ...whole, end: time }, { ...whole, start: time });
  }, 'Split a stretch');
}

// A row for each labelled stretch. Neighbours with one label become one row.
function labelledRows(recording) {
  const rows = [];
  for (const stretch of recording.stretches) {
    const { start, end } = stretch;
    const label = labelOf(recording, stretch);
    if (rows.at(-1)?.label === label && rows.at(-1).end === start) rows.at(-1).end = end;
    else if (label) rows.push({ path: pathOf(recording.name), start, end, label });
  }
  return rows;
}

for (const recording of recordings) {
  recording.found = recording.found.map(([start, end, cluster, label, confidence]) => ({ start, end, cluster, label, confidence }));
  recording.duration = recording.found.at(-1).end;
  recording.stretches = cutAnew([], recording.found);
  loadStretches(recording);
}
addEventListener('storage', catchUp);

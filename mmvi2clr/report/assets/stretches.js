// The stretches of each recording, with the user's names and borders, kept in the browser.
//
// `recording.found` is what the command found, and covers the recording without gaps.
// `recording.stretches` covers it too. Each has a `start`, an `end`, the number of its `source` in
// `found` unless it was deleted, and the `name` that the user gave or confirmed, or else null.
const { recordings } = data;
const project = new Project(new Map(recordings.map(({ key, name }) => [key, name])));
const SHORTEST = 0.04;
const NOT_FOUND = { cluster: null, label: '', confidence: null };
const undoable = [];

const foundAs = (recording, stretch) => recording.found?.[stretch.source] ?? NOT_FOUND;
const labelOf = (recording, stretch) => stretch.name ?? project.current(foundAs(recording, stretch).label);
const isUnconfirmed = (recording, stretch) => stretch.name === null && Boolean(foundAs(recording, stretch).label);
const allStretches = ({ stretches, beyond = [] }) => [...stretches, ...beyond];
const storedName = (recording) => `timeline/${recording.key}`;
const rounded = (seconds) => Math.round(1000 * seconds) / 1000;

function areSame(ours, theirs) {
  const isSame = (stretch, number) => ['end', 'name', 'source'].every((field) => stretch[field] === theirs[number][field]);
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

// With the names as they are called now. Those `beyond` the time that this page covers are kept.
function loadStretches(recording) {
  const stored = storage.read(storedName(recording));
  if (!stored || recording.isOnlyInMemory) return;
  const stretches = stored.stretches.map(([start, end, source, name]) => ({ start, end, source, name: project.renamed(name, stored.time ?? 0) }));
  const { found, duration, digest } = recording;
  recording.stretches = stored.digest === digest || !found ? stretches.filter(({ start }) => start < duration) : cutAnew(stretches, found);
  recording.beyond = stretches
    .filter(({ end, name }) => name && end > duration)
    .map((each) => ({ ...each, start: Math.max(each.start, duration), source: null }));
  recording.isUnsaved = stored.isUnsaved || stretches.some(({ name }, number) => name !== stored.stretches[number][3]);
  latestTime = Math.max(latestTime, stored.time ?? 0);
}

function saveStretches(recording, isUnsaved) {
  const stretches = allStretches(recording).map(({ start, end, source, name }) => [start, end, source, name]);
  recording.isUnsaved = isUnsaved;
  recording.isOnlyInMemory = !storage.write(storedName(recording), { time: now(), digest: recording.digest, isUnsaved, stretches });
}

const storedKeys = () => storage.names('timeline/').map((name) => name.slice('timeline/'.length));

// Reads what other tabs and pages have stored.
function catchUp() {
  project.read();
  recordings.forEach(loadStretches);
  dispatchEvent(new Event('labelled'));
}

// `change(recording)` gives a recording's new stretches. `action` says what was done.
// `rename()` does the same for the project's other pages, and returns what takes it back.
function editStretches(among, change, action, rename) {
  const changes = [];
  project.read();
  for (const recording of among) {
    loadStretches(recording);
    const [before, after] = [recording.stretches, change(recording)];
    if (!areSame(after, before)) changes.push({ recording, before, after });
  }
  const takeBack = rename?.();
  for (const { recording, after } of changes) {
    recording.stretches = after;
    saveStretches(recording, true);
  }
  if (changes.length || takeBack) {
    project.share(storedKeys());
    undoable.push({ action, changes, takeBack });
    announce(`${action}.`);
  }
  dispatchEvent(new Event('labelled'));
}

function undo() {
  if (!undoable.length) return;
  catchUp();
  const { action, changes, takeBack } = undoable.pop();
  if (changes.some(({ recording, after }) => !areSame(recording.stretches, after))) {
    announce('That cannot be undone, since another tab has changed the recording.');
  } else {
    takeBack?.();
    for (const { recording, before } of changes) {
      recording.stretches = before;
      saveStretches(recording, true);
    }
    announce(`Undone: ${action}.`);
  }
  dispatchEvent(new Event('labelled'));
}

// The change that does `edit(recording, stretch)` to the stretches for which `isMeant` holds.
const changeEach = (isMeant, edit) => (recording) =>
  recording.stretches.map((stretch) => (isMeant(recording, stretch) ? edit(recording, stretch) : stretch));
const naming = (name) => (_, stretch) => ({ ...stretch, name });
const holding = (time) => (_, { start, end }) => start <= time && time < end;

// A stretch that was confirmed or edited keeps its label, whatever a later run finds there.
const adopted = (recording, stretch) => ({ ...stretch, name: stretch.name ?? (labelOf(recording, stretch) || null) });

function nameStretches(among, isMeant, name, what) {
  project.use(new Set([name]));
  editStretches(among, changeEach(isMeant, naming(name)), name ? `Named ${what} “${name}”` : `Cleared ${what}`);
}

// Predictions of that class are renamed too, and stay unconfirmed.
function renameClass(before, after, names) {
  if (!after) return nameStretches(recordings, (recording, stretch) => labelOf(recording, stretch) === before, '', `“${before}”`);
  const change = changeEach((_, { name }) => name === before, naming(after));
  if (after !== before) editStretches(recordings, change, describeRename(before, after, names), () => project.rename(before, after));
}

// Puts `parts(stretch, earlier, later)` in the place of the stretch at `time` and its neighbours.
function editAround(recording, time, parts, action) {
  editStretches([recording], ({ stretches }) => {
    const number = numberAt(stretches, time);
    const edited = parts(stretches[number], stretches[number - 1], stretches[number + 1]);
    return edited ? [...stretches.slice(0, Math.max(0, number - 1)), ...edited.filter(Boolean), ...stretches.slice(number + 2)] : stretches;
  }, action);
}

// Moves the 'start' or the 'end' of the stretch at `time`. Returns why it cannot, or ''.
function moveBorder(recording, time, side, wanted) {
  let refusal = '';
  const border = rounded(wanted);
  editAround(recording, time, (stretch, earlier, later) => {
    const [left, right] = side === 'start' ? [earlier, stretch] : [stretch, later];
    if (!left || !right || border === stretch[side]) return null;
    if (border < left.start + SHORTEST || border > right.end - SHORTEST) {
      refusal = `The ${side} must lie between ${clock(left.start, 3)} and ${clock(right.end, 3)}. To go further, merge the stretches first.`;
      return null;
    }
    const moved = { ...adopted(recording, stretch), [side]: border };
    return side === 'start' ? [{ ...earlier, end: border }, moved, later] : [earlier, moved, { ...later, start: border }];
  }, 'Moved a border');
  return refusal;
}

// The stretch at `time` takes in the next one, and its name too if it has none itself.
function mergeWithNext(recording, time) {
  editAround(recording, time, (stretch, earlier, later) => {
    const named = labelOf(recording, stretch) || !later || !labelOf(recording, later) ? stretch : later;
    return later && [earlier, { ...adopted(recording, named), start: stretch.start, end: later.end }];
  }, 'Merged two stretches');
}

// Its time has nothing in it afterwards, and joins the empty time around it.
function deleteStretch(recording, time) {
  editAround(recording, time, (stretch, earlier, later) => {
    const [first, last] = [earlier, later].map((each) => (each && !titleOfStretch(recording, each) ? each : stretch));
    return [first === stretch && earlier, { start: first.start, end: last.end, source: null, name: '' }, last === stretch && later];
  }, 'Deleted a stretch');
}

function splitStretch(recording, wanted) {
  const time = rounded(wanted);
  editAround(recording, time, (whole, earlier, later) =>
    whole.start + SHORTEST <= time && time <= whole.end - SHORTEST && [earlier, { ...whole, end: time }, { ...whole, start: time }, later],
  'Split a stretch');
}

// A row for each labelled stretch. Neighbours that say the same become one row.
function labelledRows(recording) {
  const rows = [];
  for (const stretch of allStretches(recording)) {
    const { start, end } = stretch;
    const [label, isConfirmed, last] = [labelOf(recording, stretch), stretch.name !== null, rows.at(-1)];
    if (last?.label === label && last.end === start && last.isConfirmed === isConfirmed) last.end = end;
    else if (label) rows.push({ path: pathOf(recording.name), start, end, label, isConfirmed });
  }
  return rows;
}

// Those that were named in the project's other timelines.
function otherRecordings() {
  const others = project.others().map(([key, name]) => ({ key, name, duration: Infinity }));
  others.forEach(loadStretches);
  return others.filter(({ stretches }) => stretches);
}

for (const recording of recordings) {
  recording.found = recording.found.map(([start, end, cluster, label, confidence, isUnlike]) => ({ start, end, cluster, label, confidence, isUnlike }));
  recording.duration = recording.found.at(-1).end;
  recording.stretches = cutAnew([], recording.found);
  loadStretches(recording);
}

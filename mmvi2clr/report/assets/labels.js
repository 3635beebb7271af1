// The label of each video. A video is its number in `listed`, called its place or `at`.
// The videos that were labelled in the project's other pages come after this page's own.
const { listed } = data.gallery;
const keys = splitKeys(listed.keys);
const everyPlace = keys.map((_, at) => at);
const project = new Project(new Map(keys.map((key, at) => [key, listed.names[at]])));
const placesOfOthers = new Map();

const typed = new LabelStore('typed'); // the user's word, in a page or in a list
const filed = new LabelStore('filed', true); // what lists have held, downloaded or given
const labels = []; // '' is none
const isSaved = [];
const undoable = [];

const listedLabel = (at) => listed.labels[at] ?? '';
const predictionOf = (at) => project.current(listed.predicted?.[at] ?? '');
const isTouched = (at) => typed.get(keys[at])?.time > data.written_at;
const placesOf = (label) => everyPlace.filter((at) => labels[at] === label);
const classCounts = () => commonest(labels).filter(([label]) => label);

// The commonest first, and then those that are only predicted.
function classNames() {
  const predicted = commonest(listed.predicted ?? []).map(([name]) => project.current(name));
  return [...new Set([...classCounts().map(([name]) => name), ...predicted])].filter(Boolean);
}

function readLabels(places) {
  for (const at of places) {
    const word = typed.get(keys[at]);
    labels[at] = word ? project.renamed(word.label, word.time) : project.current(listedLabel(at));
    isSaved[at] = labels[at] === (filed.get(keys[at])?.label ?? listedLabel(at)) || (!word && labels[at] === listedLabel(at));
  }
  dispatchEvent(new Event('labelled'));
}

// Reads what other tabs and pages have stored.
function catchUp() {
  typed.catchUp();
  filed.catchUp();
  project.read();
  for (const [key, name] of project.others().filter(([each]) => typed.get(each))) {
    if (!placesOfOthers.has(key)) {
      placesOfOthers.set(key, keys.length);
      everyPlace.push(keys.length);
      keys.push(key);
    }
    listed.names[placesOfOthers.get(key)] = name;
  }
  readLabels(everyPlace);
}

const shareLabelled = () => project.share(keys.filter((key) => typed.get(key)));

// Records that a list holds these labels, as of `time`.
function fileLabels(pairs, time) {
  const isKnown = (key, label) => (time ? filed.get(key)?.label === label : filed.hasHeld(key, label));
  filed.set(pairs.map(([at, label]) => [keys[at], label]).filter(([key, label]) => !isKnown(key, label)), time);
}

function writeLabels(pairs) {
  const places = pairs.map(([at]) => at);
  fileLabels(places.filter(listedLabel).map((at) => [at, listedLabel(at)]), 0);
  typed.set(pairs.map(([at, label]) => [keys[at], label]), now());
  if (project.paths.size < MOST_SHARED) shareLabelled();
  readLabels(places);
}

const changesOf = (pairs) =>
  pairs.filter(([at, label]) => labels[at] !== label).map(([at, label]) => ({ at, before: labels[at], after: label }));

// `pairs` holds a place and a label for each video. `action` says what was done.
function setLabels(pairs, action) {
  const changes = changesOf(pairs);
  if (changes.length) undoable.push({ action, changes, time: now() });
  announce(`${action}.`);
  project.use(new Set(pairs.map(([, label]) => label)));
  writeLabels(pairs);
}

function giveLabel(places, label) {
  const lost = places.map((at) => labels[at]).filter((earlier) => earlier && earlier !== label);
  const videos = places.length === 1 ? fileName(listed.names[places[0]]) : counted(places.length, 'video');
  let action = label ? `Labelled ${videos} “${label}”` : `Cleared ${videos}`;
  if (lost.length && places.length > 1) action += `, replacing ${describeCounts(commonest(lost))}`;
  setLabels(places.map((at) => [at, label]), action);
}

function renameClass(before, after) {
  catchUp();
  if (after === before) return;
  if (!after) return giveLabel(placesOf(before), '');
  const action = describeRename(before, after, classNames());
  const changes = changesOf(placesOf(before).map((at) => [at, after]));
  undoable.push({ action, changes, takeBack: project.rename(before, after), time: now() });
  announce(`${action}.`);
  readLabels(everyPlace);
}

// What another tab has changed since then stays. Returns the places that were set back.
function undo() {
  if (!undoable.length) return [];
  catchUp();
  const { action, changes, takeBack, time } = undoable.pop();
  const intact = changes.filter(({ at, after }) => labels[at] === after);
  announce(`Undone: ${action}.`);
  takeBack?.();
  writeLabels(intact.map(({ at, before }) => [at, project.renamed(before, time)]));
  if (takeBack) readLabels(everyPlace);
  return intact.map(({ at }) => at);
}

// A label that was cleared after a list had held it gets a row with an empty label.
async function downloadLabels() {
  await project.located;
  catchUp();
  const given = everyPlace.filter((at) => labels[at] || (typed.get(keys[at]) && filed.get(keys[at])));
  const rows = given.map((at) => ({ ...splitAddress(pathOf(listed.names[at])), label: labels[at], isConfirmed: true }));
  downloadList(byId('download').dataset.name, rows);
  fileLabels(given.map((at) => [at, labels[at]]), now());
  readLabels(given);
}

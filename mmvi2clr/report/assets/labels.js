// The label of each video. A video is its number in `listed`, called its place or `at`.
const { listed } = data.gallery;
const keys = splitKeys(listed.keys);
const everyPlace = keys.map((_, at) => at);
const listedLabel = (at) => listed.labels[at] ?? '';

const typed = new LabelStore('typed'); // what the user said in a page
const filed = new LabelStore('filed'); // what the last list held, downloaded or given
const labels = []; // '' is none
const filedLabels = [];
const undoable = [];

function readLabels(places = everyPlace) {
  for (const at of places) {
    labels[at] = typed.get(keys[at])?.label ?? listedLabel(at);
    filedLabels[at] = typed.get(keys[at]) ? filed.get(keys[at])?.label ?? listedLabel(at) : labels[at];
  }
}

const placesOf = (label) => everyPlace.filter((at) => labels[at] === label);
const classCounts = () => commonest(labels).filter(([label]) => label);
const countUnsaved = () => everyPlace.filter((at) => labels[at] !== filedLabels[at]).length;

function labelsChanged(places) {
  readLabels(places);
  dispatchEvent(new Event('labelled'));
}

// Records what the page's list says, so that a later list shows which rows the user corrected.
function fileListed(places) {
  const inList = places.filter((at) => listedLabel(at));
  filed.set(inList.map((at) => [keys[at], listedLabel(at)]), listed.labelled_at);
}

function writeLabels(pairs) {
  const places = pairs.map(([at]) => at);
  fileListed(places);
  typed.set(pairs.map(([at, label]) => [keys[at], label]), LabelStore.now());
  labelsChanged(places);
}

// `pairs` holds a place and a label for each video. `action` says what was done.
function setLabels(pairs, action) {
  const changes = pairs
    .filter(([at, label]) => labels[at] !== label)
    .map(([at, label]) => ({ at, before: labels[at], after: label }));
  if (changes.length) undoable.push({ action, changes });
  announce(`${action}.`);
  writeLabels(pairs);
}

function giveLabel(places, label) {
  const lost = places.map((at) => labels[at]).filter((earlier) => earlier && earlier !== label);
  const videos = places.length === 1 ? fileName(listed.names[places[0]]) : counted(places.length, 'video');
  let action = label ? `Labelled ${videos} “${label}”` : `Cleared ${videos}`;
  if (lost.length && places.length > 1) action += `, replacing ${describeCounts(commonest(lost))}`;
  setLabels(places.map((at) => [at, label]), action);
}

// What another tab has changed since then stays. Returns the places that were set back.
function undo() {
  if (!undoable.length) return [];
  catchUp();
  const { action, changes } = undoable.pop();
  const intact = changes.filter(({ at, after }) => labels[at] === after);
  announce(`Undone: ${action}.`);
  writeLabels(intact.map(({ at, before }) => [at, before]));
  return intact.map(({ at }) => at);
}

function markDownloaded() {
  const given = everyPlace.filter((at) => labels[at] || typed.get(keys[at]));
  filed.set(given.map((at) => [keys[at], labels[at]]), LabelStore.now());
  labelsChanged();
}

function catchUp() {
  const news = [typed.catchUp(), filed.catchUp()];
  if (news.includes(true)) labelsChanged();
}

addEventListener('storage', catchUp);

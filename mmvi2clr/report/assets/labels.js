// The labels given on this page, kept in the browser, and the list that they make.
const { listed } = data.gallery;
const NO_LABEL = '-';
const STORE = `mmvi2clr-labels-1-${listed.id}`;
const pathOf = (at) => (listed.names[at].startsWith('/') ? '' : listed.root) + listed.names[at];

// Each naming holds its videos, so it outlives the clusters if the same videos are sorted again.
// Now and then Chromium gives a reloaded file an empty storage, so `rememberPlace` keeps a copy.
let namings = history.state?.[STORE] ?? {}, labels = [], storeFault = '';
const keyOf = (places) => `${places[0]}:${places.length}:${places.reduce((sum, at) => sum + at, 0)}`;
const nameGiven = (places) => namings[keyOf(places)]?.name ?? '';

function loadLabels() {
  try {
    namings = JSON.parse(localStorage.getItem(STORE)) ?? namings;
  } catch {
    storeFault = 'This browser keeps nothing, so download before you leave.';
  }
}

function setName(places, text) {
  if (!storeFault) loadLabels(); // another tab may have added some
  const name = text.trim().normalize();
  if (name) namings[keyOf(places)] = { name, places };
  else delete namings[keyOf(places)];
  try {
    localStorage.setItem(STORE, JSON.stringify(namings));
  } catch {
    storeFault = 'This browser cannot keep them, so download before you leave.';
  }
  showLabels();
}

function showLabels() {
  labels = listed.names.map((_, at) => listed.labels[at] ?? '');
  // The smaller group wins, and so a video's own name wins over its cluster's.
  for (const { name, places } of Object.values(namings).sort((a, b) => b.places.length - a.places.length)) {
    for (const at of places) labels[at] = name === NO_LABEL ? '' : name;
  }
  const given = labels.filter(Boolean), classes = [...new Set(given)].sort();
  byId('classes').replaceChildren(...classes.slice(0, 1000).map((value) => html('option', { value })));
  byId('tally').textContent =
    `${counted(given.length, 'video')} labelled, with ${counted(classes.length, 'name')}. ${storeFault}`;
  byId('download').disabled = !given.length;
  for (const box of document.querySelectorAll('.name-box')) box.refresh();
}

function nameBox(places, what) {
  const box = html('input', { class: 'name-box', list: 'classes', 'aria-label': `Name ${what}` });
  box.refresh = () => {
    if (box !== document.activeElement) box.value = nameGiven(places);
    const isShared = places.every((at) => labels[at] === labels[places[0]]);
    box.placeholder = (isShared && labels[places[0]]) || 'Name…';
  };
  box.onchange = () => setName(places, box.value);
  box.onkeydown = (event) => {
    if (event.key !== 'Enter' || event.isComposing) return;
    if (box.value !== nameGiven(places)) setName(places, box.value);
    const boxes = [...document.querySelectorAll('.name-box')];
    boxes[boxes.indexOf(box) + 1]?.focus();
  };
  box.refresh();
  return box;
}

// As in the CSV files that the commands write, no cell may start a formula.
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const pathCell = (path) => quoted(/^[-=+@\s]/.test(path) ? `./${path}` : path);
const textCell = (text) => quoted(/^[-=+@'\t\r]/.test(text) ? `'${text}` : text);

function labelsFile() {
  const rows = labels.flatMap((label, at) => (label ? [[...pathOf(at).split(/#t=(?=[\d.,]+$)/), label]] : []));
  const hasTimes = rows.some((row) => row.length > 2);
  const lines = rows.map((row) => {
    const [start = '', end = ''] = row.length > 2 ? row[1].split(',') : [];
    return [pathCell(row[0]), ...(hasTimes ? [start, end] : []), textCell(row.at(-1))].join(',');
  });
  const text = `\ufeff${[hasTimes ? 'video,start,end,label' : 'video,label', ...lines].join('\r\n')}\r\n`;
  // A file name that is not UTF-8 arrives with its bytes as lone surrogates.
  const parts = text.split(/([\udc80-\udcff])/u);
  return new Blob(parts.map((part, n) => (n % 2 ? Uint8Array.of(part.charCodeAt(0)) : part)), { type: 'text/csv' });
}

byId('download').onclick = () =>
  html('a', { href: URL.createObjectURL(labelsFile()), download: 'labels.csv' }).click();
addEventListener('storage', () => {
  loadLabels();
  showLabels();
});
addEventListener('pagehide', () => document.activeElement?.onchange?.());
loadLabels();
showLabels();

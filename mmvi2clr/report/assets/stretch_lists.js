// The lists under the timeline: the clusters, the stretches with their times, and the recordings.
const lengthOf = ({ stretch }) => stretch.end - stretch.start;
const confidenceOf = ({ recording, stretch }) => foundAs(recording, stretch).confidence ?? 1;
const clusterOf = ({ recording, stretch }) => foundAs(recording, stretch).cluster;
const labelOfEntry = ({ recording, stretch }) => labelOf(recording, stretch);
const describeEntries = (entries) =>
  `${counted(entries.length, 'stretch', 'stretches')}, ${describeLength(entries.reduce((sum, entry) => sum + lengthOf(entry), 0))}`;
const entriesOf = (among) => among.flatMap((recording) => recording.stretches.map((stretch) => ({ recording, stretch })));

const ORDERS = {
  'In order of time': () => 0,
  'Shortest first': (a, b) => lengthOf(a) - lengthOf(b),
  'Longest first': (a, b) => lengthOf(b) - lengthOf(a),
};
if (!data.clusters) ORDERS['Least sure first'] = (a, b) => confidenceOf(a) - confidenceOf(b);

// By the text of each choice, whether a stretch is listed.
let filters = new Map();

function offerFilters(names) {
  filters = new Map([['All', ({ recording, stretch }) => titleOfStretch(recording, stretch)]]);
  for (let cluster = 0; cluster < data.clusters; cluster++) {
    filters.set(`Cluster ${cluster}`, (entry) => clusterOf(entry) === cluster);
  }
  for (const name of names) filters.set(`“${name}”`, (entry) => labelOfEntry(entry) === name);
  if (!data.clusters) {
    filters.set('Not confirmed', ({ recording, stretch }) => isUnconfirmed(recording, stretch));
    filters.set(UNLIKE, ({ recording, stretch }) => foundAs(recording, stretch).isUnlike);
  }
  filters.set('Without a name', (entry) => !labelOfEntry(entry));
  const chosen = byId('filter').value;
  byId('filter').replaceChildren(...[...filters.keys()].map((text) => html('option', { value: text }, text)));
  byId('filter').value = filters.has(chosen) ? chosen : 'All';
}

function watchStretch(recording, time) {
  choose(recording, time, true);
  byId('editor').scrollIntoView();
  zoomed.focus({ preventScroll: true });
}

function stretchRow({ recording, stretch }) {
  const middle = middleOf(stretch);
  const current = () => recording.stretches[numberAt(recording.stretches, middle)];
  const about = () => `${describeLength(current().end - current().start)} · ${describeFound(recording, current())}`;
  return html('div', { class: 'row' },
    liveText(button({ class: 'link' }, () => watchStretch(recording, current().start)), () => describeSpan(current())),
    live(html('small'), (line) => line.replaceChildren(swatch(colourOfStretch(recording, current()), about()))),
    html('small', { title: recording.name }, recordings.length > 1 && recording.name),
    nameBox(`the stretch at ${clock(stretch.start, 1)}`, () => [labelOf(recording, current())],
      (name) => nameStretches([recording], holding(middle), name, 'a stretch')));
}

const listedEntries = () => entriesOf(recordings).filter(filters.get(byId('filter').value));

function countListed() {
  const entries = listedEntries();
  byId('listed').textContent = `${describeEntries(entries)} in all`;
  byId('confirm-listed').hidden = !entries.some(({ recording, stretch }) => isUnconfirmed(recording, stretch));
}

function drawStretchList(atLeast = 0) {
  countListed();
  byId('stretches').replaceChildren(paged('rows', listedEntries().sort(ORDERS[byId('order').value]), stretchRow, 20, atLeast));
}

function clusterCard(cluster) {
  const isInside = (recording, stretch) => foundAs(recording, stretch).cluster === cluster;
  const members = () => recordings.flatMap((recording) =>
    recording.stretches.filter((stretch) => isInside(recording, stretch)).map((stretch) => ({ recording, stretch })));
  const pictures = recordings.flatMap((recording) =>
    recording.previews.filter((each) => each.cluster === cluster && each.picture).map((each) => ({ recording, each })));
  const count = Math.min(3, pictures.length);
  const spread = Array.from({ length: count }, (_, n) => pictures[Math.floor(((n + 0.5) * pictures.length) / count)]);
  const list = () => {
    byId('filter').value = `Cluster ${cluster}`;
    drawStretchList();
    byId('list').scrollIntoView();
  };
  return html('div', { class: 'card' },
    html('header', {},
      html('h3', {}, swatch(colourOf(cluster), `Cluster ${cluster}`)),
      liveText(button({ class: 'link' }, list), () => describeEntries(members()))),
    html('div', { class: 'three' }, spread.map(({ recording, each }) =>
      button({ class: 'watch', 'aria-label': `Watch cluster ${cluster}` }, () => watchStretch(recording, each.time), preview(each)))),
    nameBox(`cluster ${cluster}`,
      () => members().map(labelOfEntry),
      (name) => nameStretches(recordings, isInside, name, `cluster ${cluster}`)));
}

function drawClasses() {
  const byName = Map.groupBy(entriesOf(recordings).filter(labelOfEntry), labelOfEntry);
  const names = [...byName.keys()].sort();
  const card = (name) => html('div', { class: 'card' },
    html('header', {}, html('h3', {}, name), html('small', {}, describeEntries(byName.get(name)))),
    nameBox(`class ${name}`, () => [name], (after) => renameClass(name, after, names), (box) => box.blur()));
  byId('names').parentElement.hidden = !names.length;
  const focused = byId('names').querySelector(':focus')?.ariaLabel;
  byId('names').replaceChildren(paged('clusters', names, card, 24, byId('names').querySelectorAll('.card').length));
  [...byId('names').querySelectorAll('.name-box')].find((box) => box.ariaLabel === focused)?.focus();
}

const resizedStrips = new ResizeObserver((entries) => entries.forEach(({ target }) => target.draw()));

function recordingCard(recording) {
  const canvas = html('canvas', { class: 'strip' });
  canvas.draw = () => drawStrip(canvas, recording);
  canvas.onclick = ({ offsetX }) => watchStretch(recording, (offsetX / canvas.clientWidth) * recording.duration);
  resizedStrips.observe(canvas);
  return html('div', { class: 'card' },
    html('header', {},
      button({ class: 'link' }, () => watchStretch(recording, 0), recording.name),
      html('small', {}, clock(recording.duration))),
    canvas);
}

fill(byId('order'), {}, Object.keys(ORDERS).map((text) => html('option', {}, text)));
byId('confirm-listed').onclick = () => {
  const isListed = (recording, stretch) => filters.get(byId('filter').value)({ recording, stretch });
  editStretches(recordings, changeEach(isListed, adopted), 'Confirmed the listed stretches');
};
byId('order').onchange = () => drawStretchList();
byId('filter').onchange = () => drawStretchList();

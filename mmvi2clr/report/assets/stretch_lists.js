// The lists under the timeline: the clusters, the stretches with their times, and the recordings.
const lengthOf = ({ stretch }) => stretch.end - stretch.start;
const confidenceOf = ({ recording, stretch }) => foundAs(recording, stretch).confidence ?? 1;
const clusterOf = ({ recording, stretch }) => foundAs(recording, stretch).cluster;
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
  const labelOfEntry = ({ recording, stretch }) => labelOf(recording, stretch);
  filters = new Map([['All', ({ recording, stretch }) => titleOfStretch(recording, stretch)]]);
  for (let cluster = 0; cluster < data.clusters; cluster++) {
    filters.set(`Cluster ${cluster}`, (entry) => clusterOf(entry) === cluster);
  }
  for (const name of names) filters.set(`“${name}”`, (entry) => labelOfEntry(entry) === name);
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
  const { start, end } = stretch;
  const middle = middleOf(stretch);
  const read = () => [labelOf(recording, recording.stretches[numberAt(recording.stretches, middle)])];
  const about = `${describeLength(end - start)} · ${describeFound(foundAs(recording, stretch))}`;
  return html('div', { class: 'row' },
    button({ class: 'link' }, () => watchStretch(recording, start), `${clock(start, 1)} to ${clock(end, 1)}`),
    html('small', {}, swatch(colourOfStretch(recording, stretch), about)),
    html('small', { title: recording.name }, recordings.length > 1 && recording.name),
    nameBox(`the stretch at ${clock(start, 1)}`, read, (name) => nameStretchAt(recording, middle, name)));
}

function drawStretchList(atLeast = 0) {
  const entries = entriesOf(recordings).filter(filters.get(byId('filter').value)).sort(ORDERS[byId('order').value]);
  const total = entries.reduce((sum, entry) => sum + lengthOf(entry), 0);
  byId('listed').textContent = `${counted(entries.length, 'stretch', 'stretches')}, ${describeLength(total)} in all`;
  byId('stretches').replaceChildren(paged('rows', entries, stretchRow, 20, atLeast));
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
  const total = describeLength(members().reduce((sum, entry) => sum + lengthOf(entry), 0));
  return html('div', { class: 'card' },
    html('header', {},
      html('h3', {}, swatch(colourOf(cluster), `Cluster ${cluster}`)),
      button({ class: 'link' }, list, `${counted(members().length, 'stretch', 'stretches')}, ${total}`)),
    html('div', { class: 'three' }, spread.map(({ recording, each }) =>
      button({ class: 'watch', 'aria-label': `Watch cluster ${cluster}` }, () => watchStretch(recording, each.time), preview(each)))),
    nameBox(`cluster ${cluster}`,
      () => members().map(({ recording, stretch }) => labelOf(recording, stretch)),
      (name) => nameStretches(recordings, isInside, name, `cluster ${cluster}`)));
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
byId('order').onchange = () => drawStretchList();
byId('filter').onchange = () => drawStretchList();

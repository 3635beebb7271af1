// The run's scalars over the epochs. Every figure that the verdict quotes can be read off them.
const LOSS_NAMES = { loss: 'total', loss_center: 'CenterNCE' };
const PLOT = { left: 42, right: 330, top: 12, bottom: 142 };

const withDecimals = (count) => (value) => value.toFixed(count);
const inFull = (value) => thousands(Math.round(value));
const lastOf = (key) => data.series[key]?.at(-1)?.[1];
const lossLines = Object.keys(data.series)
  .filter((key) => /^loss(_|$)/.test(key))
  .map((key) => [LOSS_NAMES[key] ?? key.slice('loss_'.length), key]);

function retrievalHint() {
  const queries = lastOf('retrieval/queries');
  const sentences = [
    `How often the nearest neighbour of ${queries ? `each of ${inFull(queries)} validation videos` : 'a validation video'} is of its class.`,
  ];
  if (data.baseline !== null) sentences.push('Epoch 0 is before training, and the dashed line is the best score that needs none.');
  if (data.noise) sentences.push(`The band is the noise, ${data.noise.points.toFixed(1)} points around the ${data.noise.stream} line’s start.`);
  if (data.recommended) sentences.push('▼ marks the checkpoint to use.');
  return sentences.join(' ');
}

const CHARTS = [
  {
    title: 'Retrieval R@1, %',
    hint: retrievalHint(),
    lines: { joint: 'retrieval/joint_R@1', video: 'retrieval/video_R@1', image: 'retrieval/image_R@1' },
    format: withDecimals(1),
    isRetrieval: true,
  },
  {
    title: 'Losses',
    hint: `They fall even in a run that learns nothing useful. ${data.series['epoch/loss']
      ? 'Each is the mean of its epoch’s steps.' : 'This log has only running means, which reach back into earlier epochs if those are short.'}`,
    lines: Object.fromEntries(lossLines),
    format: withDecimals(2),
  },
  {
    title: 'Stability and spread',
    hint: 'Stability is the NMI with the clusters before, so 1 once they are held. A spread near 0 is a collapse.',
    lines: { stability: 'clusters/agreement', spread: 'clusters/spread' },
    format: withDecimals(2),
  },
  {
    title: 'Number of clusters',
    hint: 'FINCH finds a plausible number in pure noise too.',
    lines: { clusters: 'clusters/count' },
    format: inFull,
  },
  {
    title: 'Cluster sizes',
    hint: `One cluster should not swallow the ${inFull(lastOf('clusters/videos') ?? 0)} videos.`,
    lines: { median: 'clusters/median_size', largest: 'clusters/max_size' },
    format: inFull,
  },
  {
    title: 'Concentration φ',
    hint: 'Each cluster’s temperature in CenterNCE. Values near 0 wreck training.',
    lines: { lowest: 'clusters/phi_min', highest: 'clusters/phi_max' },
    format: withDecimals(3),
  },
];

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10(span / 5));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * 5 >= span);
}

const multiples = (step, end) =>
  Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, index) => index * step);

// The noise around the deployed stream's start, the baseline, and the recommended checkpoint.
function retrievalMarks(lines, x, y) {
  const marks = [];
  if (data.noise) {
    const top = Math.max(PLOT.top, y(data.noise.around + data.noise.points));
    const bottom = Math.min(PLOT.bottom, y(data.noise.around - data.noise.points));
    const { colour } = lines.find(({ name }) => name === data.noise.stream);
    marks.push(svg('rect', { class: 'noise', fill: colour, x: PLOT.left, y: top, width: PLOT.right - PLOT.left, height: bottom - top }));
  }
  if (data.baseline !== null) {
    marks.push(svg('line', { class: 'level', x1: PLOT.left, x2: PLOT.right, y1: y(data.baseline), y2: y(data.baseline) }));
  }
  if (data.recommended) {
    marks.push(svg('path', { class: 'recommended', d: `M${x(data.recommended)},${PLOT.top} l-4,-8 h8 z` }));
  }
  return marks;
}

// A line that has no value at this epoch shows a dash, and never that of another epoch.
function readout({ format, isRetrieval }, lines, epoch) {
  const entries = lines.map(({ name, key, values, colour }) => {
    const margin = new Map(data.series[`${key}_margin`]).get(epoch);
    const value = values.has(epoch) ? format(values.get(epoch)) : '–';
    return swatch(colour, `${name} ${value}${margin ? ` ± ${format(margin)}` : ''}`);
  });
  if (isRetrieval && data.baseline !== null) entries.push(html('span', {}, `╌ no training ${format(data.baseline)}`));
  return entries;
}

function drawChart(chart, lastEpoch) {
  const lines = Object.entries(chart.lines)
    .map(([name, key], index) => ({ name, key, values: new Map(data.series[key]), colour: colourOf(index) }))
    .filter(({ values }) => values.size);
  if (!lines.length) return null;
  const highest = Math.max(...lines.flatMap(({ values }) => [...values.values()])) || 1;
  const step = roundStep(highest);
  const ceiling = Math.ceil(highest / step) * step;
  const x = (epoch) => PLOT.left + ((PLOT.right - PLOT.left) * epoch) / lastEpoch;
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / ceiling;

  const cursor = svg('line', { class: 'cursor', y1: PLOT.top, y2: PLOT.bottom });
  const label = `${chart.title}. Arrow keys move through the epochs.`;
  const drawing = svg('svg', { class: 'chart', viewBox: '0 0 342 160', tabindex: 0, role: 'application', 'aria-label': label },
    svg('rect', { class: 'warmup', x: x(0), y: PLOT.top, width: x(data.warmup) - x(0), height: PLOT.bottom - PLOT.top }),
    multiples(step, ceiling).flatMap((value) => [
      svg('line', { x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
      svg('text', { x: PLOT.left - 5, y: y(value) + 4, 'text-anchor': 'end' }, value.toLocaleString('en', { notation: 'compact' })),
    ]),
    multiples(Math.max(1, roundStep(lastEpoch)), lastEpoch).map((epoch) =>
      svg('text', { x: x(epoch), y: PLOT.bottom + 15, 'text-anchor': 'middle' }, `${epoch}`)),
    chart.isRetrieval ? retrievalMarks(lines, x, y) : [],
    lines.toReversed().flatMap(({ values, colour }) => { // The first line lies on top.
      const points = [...values].map(([epoch, value]) => [x(epoch), y(value)]);
      const dots = points.length > 20 ? [] : points.map(([cx, cy]) => svg('circle', { cx, cy, r: 2.5, fill: colour }));
      return [svg('polyline', { stroke: colour, points: points.join(' ') }), ...dots];
    }),
    cursor);

  const legend = html('div', { class: 'legend', 'aria-live': 'polite' });
  const when = html('small');
  const epochs = [...new Set(lines.flatMap(({ values }) => [...values.keys()]))].sort((a, b) => a - b);
  const restingEpoch = (chart.isRetrieval && data.recommended) || lastEpoch;
  let place;
  function readAt(wanted) {
    const epoch = epochs.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
    place = epochs.indexOf(epoch);
    legend.replaceChildren(...readout(chart, lines, epoch));
    when.textContent = `epoch ${epoch}`;
    fill(cursor, { x1: x(epoch), x2: x(epoch) }, []);
  }
  drawing.onpointermove = (event) => readAt((pointIn(drawing, event).x - x(0)) / (x(1) - x(0)));
  drawing.onpointerdown = drawing.onpointermove;
  drawing.onpointerleave = (event) => event.pointerType === 'mouse' && readAt(restingEpoch);
  drawing.onkeydown = (event) => {
    const next = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: epochs.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    readAt(epochs[next] ?? epochs[place]);
  };
  readAt(restingEpoch);
  return html('figure', { class: 'card' },
    html('header', {}, html('h3', {}, chart.title), when), legend, drawing, html('figcaption', {}, chart.hint));
}

if (byId('charts')) {
  const lastEpoch = Math.max(1, ...Object.values(data.series).map((points) => points.at(-1)?.[0] ?? 0));
  fill(byId('charts'), {}, CHARTS.map((chart) => drawChart(chart, lastEpoch)));
}

const LOSS_NAMES = { center: 'CenterNCE', video: 'VideoNCE', image: 'ImgNCE' };
const lossTerms = Object.keys(data.series).filter((key) => key.startsWith('loss_')).map((key) => key.slice(5));

const CHARTS = [
  {
    title: 'Retrieval R@1, %',
    hint: 'How often a validation video’s nearest neighbour is of its class, by each encoder.',
    lines: { video: 'retrieval/video_R@1', image: 'retrieval/image_R@1' },
  },
  {
    title: 'Losses',
    hint: 'They fall even in a run that learns nothing useful.',
    lines: Object.fromEntries(lossTerms.map((term) => [LOSS_NAMES[term] ?? term, `loss_${term}`])),
  },
  {
    title: 'Stability and spread',
    hint: 'Stability is the NMI with the clusters before, so 1 once they are held. A spread near 0 is a collapse.',
    lines: { stability: 'clusters/agreement', spread: 'clusters/spread' },
  },
  {
    title: 'Number of clusters',
    hint: 'FINCH finds a plausible number in pure noise too.',
    lines: { clusters: 'clusters/count' },
  },
  {
    title: 'Cluster sizes',
    hint: 'One cluster should not swallow the rest.',
    lines: { median: 'clusters/median_size', largest: 'clusters/max_size' },
  },
  {
    title: 'Concentration φ',
    hint: 'Each cluster’s temperature in CenterNCE. Values near 0 wreck training.',
    lines: { lowest: 'clusters/phi_min', highest: 'clusters/phi_max' },
  },
];
const PLOT = { left: 42, right: 330, top: 8, bottom: 142 };

const brief = (value) =>
  value.toLocaleString('en', value < 1000 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10(span / 5));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step * 5 >= span);
}

const multiples = (step, end) =>
  Array.from({ length: Math.floor(end / step + 1e-9) + 1 }, (_, index) => index * step);

function drawChart({ title, hint, lines }, lastEpoch) {
  const drawn = Object.entries(lines)
    .map(([name, key], index) => ({ name, points: data.series[key] ?? [], colour: colourOf(index) }))
    .filter(({ points }) => points.length);
  if (!drawn.length) return null;
  const highest = Math.max(...drawn.flatMap(({ points }) => points.map(([, value]) => value))) || 1;
  const step = roundStep(highest), ceiling = Math.ceil(highest / step) * step;
  const x = (epoch) => PLOT.left + ((PLOT.right - PLOT.left) * epoch) / lastEpoch;
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * value) / ceiling;

  const cursor = svg('line', { class: 'cursor', y1: PLOT.top, y2: PLOT.bottom });
  const chart = svg('svg', { class: 'chart', viewBox: '0 0 342 160', tabindex: 0, role: 'application', 'aria-label': `${title}. Arrow keys move through the epochs.` },
    svg('rect', { x: x(0), y: PLOT.top, width: x(data.warmup) - x(0), height: PLOT.bottom - PLOT.top }),
    multiples(step, ceiling).flatMap((value) => [
      svg('line', { x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
      svg('text', { x: PLOT.left - 5, y: y(value) + 4, 'text-anchor': 'end' },
        value.toLocaleString('en', { notation: 'compact' })),
    ]),
    multiples(Math.max(1, roundStep(lastEpoch)), lastEpoch).map((epoch) =>
      svg('text', { x: x(epoch), y: PLOT.bottom + 15, 'text-anchor': 'middle' }, `${epoch}`)),
    drawn.flatMap(({ points, colour }) => [
      svg('polyline', { stroke: colour, points: points.map(([e, v]) => `${x(e)},${y(v)}`).join(' ') }),
      ...(points.length > 20 ? [] : points).map(([e, v]) =>
        svg('circle', { cx: x(e), cy: y(v), r: 2.5, fill: colour })),
    ]),
    cursor);

  const legend = html('div', { class: 'legend', 'aria-live': 'polite' }), when = html('small');
  const epochs = drawn[0].points.map(([epoch]) => epoch);
  let place;
  function readAt(epoch) {
    const nearest = drawn.map(({ points }) =>
      points.reduce((a, b) => (Math.abs(b[0] - epoch) < Math.abs(a[0] - epoch) ? b : a)));
    legend.replaceChildren(...drawn.map(({ name, colour }, index) =>
      swatch(colour, `${name} ${brief(nearest[index][1])}`)));
    place = epochs.indexOf(nearest[0][0]);
    when.textContent = `epoch ${nearest[0][0]}`;
    fill(cursor, { x1: x(nearest[0][0]), x2: x(nearest[0][0]) }, []);
  }
  chart.onpointermove = (event) => readAt((pointIn(chart, event).x - x(0)) / (x(1) - x(0)));
  chart.onpointerdown = chart.onpointermove;
  chart.onpointerleave = (event) => event.pointerType === 'mouse' && readAt(lastEpoch);
  chart.onkeydown = (event) => {
    const next = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: epochs.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    readAt(epochs[next] ?? epochs[place]);
  };
  readAt(lastEpoch);
  return html('figure', { class: 'card' },
    html('header', {}, html('h3', {}, title), when), legend, chart, html('figcaption', {}, hint));
}

if (byId('charts')) {
  const lastEpoch = Math.max(1, ...Object.values(data.series).map((points) => points.at(-1)?.[0] ?? 0));
  fill(byId('charts'), {}, CHARTS.map((chart) => drawChart(chart, lastEpoch)));
}

// The t-SNE map of the videos that have a preview.
const map = byId('map');
const colouring = byId('colouring');
const dots = videos.map(({ place: [x, y] }) => ({ cx: 20 + 760 * x, cy: 20 + 460 * y }));
const circles = dots.map((dot) => svg('circle', dot));
const ring = svg('circle', { class: 'ring' });
const MOST_IN_LEGEND = 20;
const NEIGHBOURS = 6;
let picked = 0;
let pinned = false;

function pick(index) {
  picked = index;
  const video = videos[index];
  const level = colouring.value === 'label' ? overview : Number(colouring.value);
  fill(ring, dots[index], []);
  byId('picked').replaceChildren(preview(video), html('div', {},
    html('div', { class: 'name' }, video.name),
    html('small', {}, labels[video.at]),
    html('a', { href: addressOf(level, video.clusters[level], video.at) }, `Open cluster ${video.clusters[level]}`),
    html('div', {}, copyButton(video.at)),
    html('small', {}, pinned ? 'Click it again to let go.' : 'Point at a dot, or use the arrow keys; click to hold it.')));
}

function nearestDot(event) {
  const { x, y } = pointIn(map, event);
  const distances = dots.map(({ cx, cy }) => Math.hypot(cx - x, cy - y));
  return distances.indexOf(Math.min(...distances));
}

const distance = (a, b) => Math.sqrt((a.cx - b.cx) ** 2 + (a.cy - b.cy) ** 2);

function nearbyDots(index) {
  const distances = Float64Array.from(dots, (dot) => distance(dots[index], dot));
  const farthest = distances.toSorted()[NEIGHBOURS] ?? Infinity;
  return [...dots.keys()].filter((other) => other !== index && distances[other] <= farthest);
}

// With more groups than colours, each takes the colour that the dots around it have least.
function shareColours(groups) {
  const around = new Map(groups.map((group) => [group, []]));
  const chosen = new Map();
  groups.forEach((group, index) => nearbyDots(index).forEach((other) => {
    around.get(group).push(groups[other]);
    around.get(groups[other]).push(group);
  }));
  for (const [group, others] of [...around].sort(([, a], [, b]) => b.length - a.length)) {
    const clashes = COLOURS.map((_, colour) =>
      others.filter((other) => chosen.get(other) === colour).length + ((colour + chosen.size) % COLOURS.length) / 100);
    chosen.set(group, clashes.indexOf(Math.min(...clashes)));
  }
  return chosen;
}

function colourMap() {
  const byLabel = colouring.value === 'label';
  const groups = videos.map((video) => (byLabel ? labels[video.at] || 'no label' : `Cluster ${video.clusters[colouring.value]}`));
  const names = [...new Set(groups)].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const hasLegend = names.length <= (byLabel ? MOST_IN_LEGEND : COLOURS.length);
  const colours = hasLegend ? new Map(names.map((name, index) => [name, index])) : shareColours(groups);
  circles.forEach((circle, index) => circle.setAttribute('fill', colourOf(colours.get(groups[index]))));
  byId('legend').replaceChildren(...(hasLegend ? names : []).map((name, index) => swatch(colourOf(index), name)));
  pick(picked);
}

function nextDot([across, down]) {
  const from = dots[picked];
  const costs = dots.map((dot) => {
    const ahead = (dot.cx - from.cx) * across + (dot.cy - from.cy) * down;
    return ahead > 0 ? distance(from, dot) ** 2 / ahead : Infinity;
  });
  return Math.min(...costs) < Infinity ? costs.indexOf(Math.min(...costs)) : picked;
}

map.append(...circles, ring);
map.onpointermove = (event) => {
  const index = nearestDot(event);
  if (!pinned && index !== picked) pick(index);
};
map.onclick = (event) => {
  const index = nearestDot(event);
  pinned = !pinned || index !== picked;
  pick(index);
};
map.onkeydown = (event) => {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (direction) pick(nextDot(direction));
  else if (event.key === 'Enter') byId('picked').querySelector('a').click();
  else return;
  event.preventDefault();
};
fill(colouring, {}, [
  html('option', { value: 'label' }, 'label'),
  levels.map((_, level) => html('option', { value: level }, levelTitle(level))).reverse(),
]);
colouring.value = overview;
colouring.onchange = colourMap;
addEventListener('labelled', () => colouring.value === 'label' && colourMap());
colourMap();

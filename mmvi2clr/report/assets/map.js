const map = byId('map'), colouring = byId('colouring');
const dots = videos.map(({ place: [x, y] }) => ({ cx: 20 + 760 * x, cy: 20 + 460 * y }));
const circles = dots.map((dot) => svg('circle', dot)), ring = svg('circle', { class: 'ring' });
const MOST_IN_LEGEND = 20;
let picked = 0, pinned = false;

function pick(index) {
  picked = index;
  const video = videos[index], level = colouring.value === 'label' ? overview : Number(colouring.value);
  fill(ring, dots[index], []);
  byId('picked').replaceChildren(preview(video), html('div', {},
    html('div', { class: 'name' }, video.name),
    html('small', {}, video.label),
    html('a', { href: addressOf(level, video.clusters[level]) }, `Open cluster ${video.clusters[level]}`),
    html('small', {}, pinned ? 'Click it again to let go.' : 'Point at a dot; click to hold it.')));
}

function nearestDot(event) {
  const { x, y } = pointIn(map, event);
  const distances = dots.map(({ cx, cy }) => Math.hypot(cx - x, cy - y));
  return distances.indexOf(Math.min(...distances));
}

function colourMap() {
  const byLabel = colouring.value === 'label';
  const groups = videos.map((video) => (byLabel ? video.label : `Cluster ${video.clusters[colouring.value]}`));
  const names = [...new Set(groups)].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  circles.forEach((circle, index) => circle.setAttribute('fill', colourOf(names.indexOf(groups[index]))));
  const listed = names.length > MOST_IN_LEGEND ? [] : names;
  byId('legend').replaceChildren(...listed.map((name, index) => swatch(colourOf(index), name)));
  pick(picked);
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
fill(colouring, {}, [
  data.gallery.labelled && html('option', { value: 'label' }, 'label'),
  levels.map(({ count }, level) => html('option', { value: level }, counted(count, 'cluster'))).reverse(),
]);
colouring.value = overview;
colouring.onchange = colourMap;
colourMap();

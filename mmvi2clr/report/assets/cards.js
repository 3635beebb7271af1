// Videos and clusters as cards, and grids of them that grow on demand.
const { videos, levels, k } = data.gallery;
const coarsest = levels.length - 1;
const shownAt = new Map(videos.map((video) => [video.at, video]));
const videoAt = (at) => shownAt.get(at) ?? { at, name: listed.names[at] };

const addressOf = (level, cluster, at) =>
  `#level=${level}` + (cluster === undefined ? '' : `&cluster=${cluster}`) + (at === undefined ? '' : `&video=${at}`);
const levelName = (level) => (k && level === coarsest ? `k = ${k}` : `level ${level}`);
const levelTitle = (level) => `${levelName(level)} (${counted(levels[level].count, 'cluster')})`;
const nameOf = (level, cluster) => `Cluster ${cluster} at ${levelName(level)}`;

function membersOf(level, cluster) {
  return videos
    .filter((video) => video.clusters[level] === cluster)
    .sort((a, b) => b.typicality[level] - a.typicality[level]);
}

function placesIn(level, cluster) {
  const places = [];
  listed.clusters[level].forEach((each, at) => each === cluster && places.push(at));
  return places;
}

function describeCluster(level, cluster) {
  const { size, parts, labels: commonest = [] } = levels[level].clusters[cluster];
  const shares = commonest.map(([label, count]) => `${Math.round((100 * count) / size)}% ${label}`);
  return [counted(size, 'video') + (parts > 1 ? ` in ${counted(parts, 'part')}` : ''), shares.join(', ')];
}

function clusterCard(level, cluster) {
  const [size, shares] = describeCluster(level, cluster);
  return html('div', { class: 'card' },
    html('a', { class: 'cluster', href: addressOf(level, cluster) },
      html('header', {}, html('h3', {}, `Cluster ${cluster}`), html('small', {}, size)),
      html('small', {}, shares),
      html('div', { class: 'three' }, membersOf(level, cluster).slice(0, 6).map(preview))),
    nameBox(placesIn(level, cluster), nameOf(level, cluster)));
}

function copyButton(at) {
  const button = html('button', { class: 'copy', title: pathOf(at) }, 'Copy path');
  button.onclick = () => Promise.resolve().then(() => navigator.clipboard.writeText(pathOf(at))).then(
    () => (button.textContent = 'Copied'),
    () => prompt('Its path:', pathOf(at)));
  return button;
}

function memberCard(video, ...more) {
  return html('figure', { 'data-at': video.at },
    preview(video), html('figcaption', {}, fileName(video.name), ...more),
    nameBox([video.at], video.name), copyButton(video.at));
}

function paged(kind, items, draw, pageSize, atLeast = 0) {
  const grid = html('div', { class: `grid ${kind}` }), more = html('button', { class: 'pill more' });
  function grow(count) {
    const added = items.slice(grid.children.length, count).map((item) => draw(item));
    grid.append(...added);
    more.textContent = `Show more (${items.length - grid.children.length} left)`;
    if (grid.children.length === items.length) more.remove();
    return added;
  }
  more.onclick = () => grow(grid.children.length + pageSize)[0].querySelector('a, input').focus();
  const both = html('div', {}, grid, more);
  grow(Math.max(pageSize, atLeast));
  return both;
}

byId('duplicates')?.append(paged('clusters', data.gallery.duplicates, ([copy, original, alike]) =>
  html('div', { class: 'card pair' },
    memberCard(videoAt(copy)), memberCard(videoAt(original)), html('small', {}, `Similarity ${alike}`)), 8));

// The address holds the place, so that Back works: #level=2 or #level=2&cluster=7.
const { videos, levels, k } = data.gallery;
const coarsest = levels.length - 1;
// The coarsest level often has only two or three clusters, which makes a poor overview.
const overview = k ? coarsest : Math.max(0, levels.findLastIndex(({ count }) => count >= 6));

const addressOf = (level, cluster) => `#level=${level}` + (cluster === undefined ? '' : `&cluster=${cluster}`);
const levelName = (level) => (k && level === coarsest ? `k = ${k}` : `level ${level}`);
const nameOf = (level, cluster) => `Cluster ${cluster} at ${levelName(level)}`;

function membersOf(level, cluster) {
  return videos
    .filter((video) => video.clusters[level] === cluster)
    .sort((a, b) => b.typicality[level] - a.typicality[level]);
}

function describeCluster(level, cluster) {
  const { size, parts, labels = [] } = levels[level].clusters[cluster];
  const shares = labels.map(([label, count]) => `${Math.round((100 * count) / size)}% ${label}`);
  return [counted(size, 'video') + (parts > 1 ? ` in ${counted(parts, 'part')}` : ''), shares.join(', ')];
}

function clusterCard(level, cluster) {
  const [size, labels] = describeCluster(level, cluster);
  return html('a', { class: 'card cluster', href: addressOf(level, cluster) },
    html('header', {}, html('h3', {}, `Cluster ${cluster}`), html('small', {}, size)),
    html('small', {}, labels),
    html('div', { class: 'three' }, membersOf(level, cluster).slice(0, 6).map(preview)));
}

function memberCard(video) {
  return html('figure', {}, preview(video), html('figcaption', {}, fileName(video.name)));
}

function paged(kind, items, draw, pageSize) {
  const grid = html('div', { class: `grid ${kind}` }), more = html('button', { class: 'pill more' });
  more.onclick = () => {
    grid.append(...items.slice(grid.children.length, grid.children.length + pageSize).map(draw));
    more.textContent = `Show more (${items.length - grid.children.length} left)`;
    if (grid.children.length === items.length) more.remove();
  };
  const both = html('div', {}, grid, more);
  more.click();
  return both;
}

function clusterGrid(level, among, total) {
  const sizeOf = (cluster) => levels[level].clusters[cluster].size;
  const clusters = [...new Set(among.map((video) => video.clusters[level]))]
    .sort((a, b) => sizeOf(b) - sizeOf(a) || a - b);
  const sampled = clusters.length < total ? `, of which the sample holds ${clusters.length}` : '';
  return [
    html('p', { class: 'quiet' }, `${counted(total, 'cluster')} at ${levelName(level)}${sampled}, largest first.`),
    paged('clusters', clusters, (cluster) => clusterCard(level, cluster), 12),
  ];
}

function clusterView(level, cluster) {
  const members = membersOf(level, cluster), { size } = levels[level].clusters[cluster];
  const sampled = members.length < size ? `${members.length} in the sample` : '';
  const figuresAt = (each) => levels[each].clusters[members[0].clusters[each]];
  let splits = level; // a cluster may stay whole for several levels
  while (splits > 0 && figuresAt(splits).parts === 1) splits--;
  return [
    html('p', { class: 'quiet' }, [...describeCluster(level, cluster), sampled].filter(Boolean).join(' · ')),
    ...(splits ? clusterGrid(splits - 1, members, figuresAt(splits).parts) : []),
    ...(splits ? [html('h3', { class: 'controls' }, 'Its videos')] : []),
    paged('members', members, memberCard, splits ? 18 : 54),
  ];
}

function trail(level, cluster) {
  const { clusters } = membersOf(level, cluster)[0], top = Math.max(level, overview);
  const steps = [html('a', { href: addressOf(top) }, 'All')];
  for (let above = top; above > level; above--) {
    steps.push(html('a', { href: addressOf(above, clusters[above]) }, nameOf(above, clusters[above])));
  }
  return [...steps, html('strong', {}, nameOf(level, cluster))];
}

function showGallery() {
  const address = new URLSearchParams(location.hash.slice(1));
  const level = Number(Object.hasOwn(levels, address.get('level')) ? address.get('level') : overview);
  const inside = Object.hasOwn(levels[level].clusters, address.get('cluster'));
  const cluster = Number(address.get('cluster'));
  const pills = levels.map(({ count }, each) =>
    html('a', { class: 'pill', href: addressOf(each), title: levelName(each), 'aria-current': each === level },
      counted(count, 'cluster')));
  byId('levels').replaceChildren('Coarse to fine:', ...pills.reverse());
  byId('trail').replaceChildren(...(inside ? trail(level, cluster) : []));
  byId('view').replaceChildren(
    ...(inside ? clusterView(level, cluster) : clusterGrid(level, videos, levels[level].count)));
  if (address.has('level') && byId('levels').getBoundingClientRect().top < 0) byId('gallery').scrollIntoView();
}

addEventListener('hashchange', showGallery);
showGallery();

// The views of the clusters: those of one level, and one with its parts and videos.
const { levels, k } = data.gallery;
const coarsest = levels.length - 1;
// The coarsest level often has only two or three clusters, which makes a poor overview.
const overview = k ? coarsest : Math.max(0, levels.findLastIndex(({ count }) => count >= 6));

function addressOf(level, cluster, at) {
  const parts = Object.entries({ level, cluster, video: at }).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(parts)}`;
}

const levelName = (level) => (k && level === coarsest ? `k = ${k}` : `level ${level}`);
const levelTitle = (level) => `${levelName(level)} (${counted(levels[level].count, 'cluster')})`;
const nameOf = (level, cluster) => `Cluster ${cluster} at ${levelName(level)}`;
const placesIn = (level, cluster) => everyPlace.filter((at) => listed.clusters[level][at] === cluster);

// Those that have a preview, the most typical first.
function membersOf(level, cluster) {
  return videos
    .filter((video) => video.clusters[level] === cluster)
    .sort((a, b) => b.typicality[level] - a.typicality[level]);
}

function describeCluster(level, cluster) {
  const { size, parts } = levels[level].clusters[cluster];
  return counted(size, 'video') + (parts > 1 ? ` in ${counted(parts, 'part')}` : '');
}

function clusterCard(level, cluster) {
  return html('div', { class: 'card' },
    html('a', { class: 'cluster', href: addressOf(level, cluster) },
      html('header', {}, html('h3', {}, `Cluster ${cluster}`), html('small', {}, describeCluster(level, cluster))),
      html('div', { class: 'three' }, membersOf(level, cluster).slice(0, 6).map(preview))),
    groupBox(nameOf(level, cluster), placesIn(level, cluster)));
}

function clusterGrid(level, among, total) {
  const sizeOf = (cluster) => levels[level].clusters[cluster].size;
  const clusters = [...new Set(among.map((video) => video.clusters[level]))]
    .sort((a, b) => sizeOf(b) - sizeOf(a) || a - b);
  const sampled = clusters.length < total ? `, of which the sample holds ${clusters.length}` : '';
  return [
    html('p', { class: 'quiet' }, `${counted(total, 'cluster')} at ${levelName(level)}${sampled}, largest first.`),
    paged('clusters', clusters, (cluster) => clusterCard(level, cluster), 12, grown('clusters')),
  ];
}

// `wanted` is the place of a video that must be on show.
function clusterView(level, cluster, wanted) {
  const members = membersOf(level, cluster);
  const all = placesIn(level, cluster);
  const places = [...new Set([...members.map(({ at }) => at), wanted, ...all])]
    .filter((at) => listed.clusters[level][at] === cluster);
  const partsAt = (each) => levels[each].clusters[members[0].clusters[each]].parts;
  let splits = level; // A cluster may stay whole for several levels.
  while (splits > 0 && partsAt(splits) === 1) splits--;

  const view = [
    html('p', { class: 'quiet' }, describeCluster(level, cluster)),
    groupBox(nameOf(level, cluster), all),
  ];
  if (splits) view.push(...clusterGrid(splits - 1, members, partsAt(splits)), html('h3', { class: 'controls' }, 'Its videos'));
  view.push(memberGrid(places, { pageSize: splits ? 16 : 48, atLeast: places.indexOf(wanted) + 1 }));
  return view;
}

function trail(level, cluster) {
  const { clusters } = membersOf(level, cluster)[0];
  const top = Math.max(level, overview);
  const steps = [html('a', { href: addressOf(top) }, 'All')];
  for (let above = top; above > level; above--) {
    steps.push(html('a', { href: addressOf(above, clusters[above]) }, nameOf(above, clusters[above])));
  }
  return [...steps, html('strong', {}, nameOf(level, cluster))];
}

function clustersView(address) {
  const level = Number(Object.hasOwn(levels, address.get('level')) ? address.get('level') : overview);
  const pills = levels.map((_, each) =>
    html('a', { class: 'pill', href: addressOf(each), 'aria-current': each === level }, levelTitle(each)));
  byId('levels').append('Coarse to fine:', ...pills.reverse());
  if (!Object.hasOwn(levels[level].clusters, address.get('cluster'))) {
    return clusterGrid(level, videos, levels[level].count);
  }
  const cluster = Number(address.get('cluster'));
  byId('trail').append(...trail(level, cluster));
  return clusterView(level, cluster, Number(address.get('video') ?? -1));
}

function linkToCluster(at) {
  const cluster = listed.clusters?.[overview][at];
  if (cluster === undefined) return [];
  const name = nameOf(overview, cluster);
  return cluster in levels[overview].clusters ? html('a', { href: addressOf(overview, cluster, at) }, name) : name;
}

// The address holds the place, so that Back works: #level=2, #level=2&cluster=7 or #find=name.
// The coarsest level often has only two or three clusters, which makes a poor overview.
const overview = k ? coarsest : Math.max(0, levels.findLastIndex(({ count }) => count >= 6));
const view = byId('view');
const grown = (kind) => history.state?.grown?.[kind] ?? 0;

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

function clusterView(level, cluster, wanted) {
  const members = membersOf(level, cluster), { size } = levels[level].clusters[cluster];
  const sampled = members.length < size ? `${members.length} in the sample` : '';
  const figuresAt = (each) => levels[each].clusters[members[0].clusters[each]];
  let splits = level; // a cluster may stay whole for several levels
  while (splits > 0 && figuresAt(splits).parts === 1) splits--;
  const needed = members.findIndex(({ at }) => at === wanted) + 1;
  return [
    html('p', { class: 'quiet' }, [...describeCluster(level, cluster), sampled].filter(Boolean).join(' · ')),
    nameBox(placesIn(level, cluster), nameOf(level, cluster)),
    ...(splits ? clusterGrid(splits - 1, members, figuresAt(splits).parts) : []),
    ...(splits ? [html('h3', { class: 'controls' }, 'Its videos')] : []),
    paged('members', members, memberCard, splits ? 18 : 54, Math.max(needed, grown('members'))),
  ];
}

function foundView(text) {
  const plain = (name) => name.normalize().toLowerCase(), asked = plain(text), found = [];
  listed.names.forEach((name, at) => plain(text[0] === '/' ? pathOf(at) : name).includes(asked) && found.push(at));
  function card(at) {
    const cluster = listed.clusters[overview][at], name = nameOf(overview, cluster);
    const place = cluster in levels[overview].clusters ? html('a', { href: addressOf(overview, cluster, at) }, name) : name;
    return memberCard(videoAt(at), html('div', {}, place));
  }
  return [
    html('p', { class: 'quiet' }, `${counted(found.length, 'video')} found.`),
    paged('members', found, card, 54, grown('members')),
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

function drawGallery() {
  const address = new URLSearchParams(location.hash.slice(1)), asked = address.get('find') ?? '';
  const level = Number(Object.hasOwn(levels, address.get('level')) ? address.get('level') : overview);
  const inside = Object.hasOwn(levels[level].clusters, address.get('cluster'));
  const cluster = Number(address.get('cluster')), wanted = Number(address.get('video') ?? -1);
  const pills = levels.map((_, each) =>
    html('a', { class: 'pill', href: addressOf(each), 'aria-current': each === level }, levelTitle(each)));
  byId('find').value = asked;
  byId('levels').replaceChildren('Coarse to fine:', ...pills.reverse());
  byId('trail').replaceChildren(...(inside ? trail(level, cluster) : []));
  if (asked) view.replaceChildren(...foundView(asked));
  else view.replaceChildren(...(inside ? clusterView(level, cluster, wanted) : clusterGrid(level, videos, levels[level].count)));
  return view.querySelector(`[data-at="${wanted}"]`);
}

// The browser would restore the scroll position before the view is drawn again.
history.scrollRestoration = 'manual';
function rememberPlace() {
  const count = (kind) => [kind, view.querySelector(`.${kind}`)?.children.length];
  const link = document.activeElement.closest('a')?.getAttribute('href');
  const place = { grown: Object.fromEntries(['clusters', 'members'].map(count)), top: scrollY, link };
  history.replaceState({ ...place, [STORE]: namings }, '');
}

function showGallery() {
  const wanted = drawGallery(), { state } = history;
  if (state) {
    const link = [...document.links].find((each) => each.getAttribute('href') === state.link);
    (link ?? view).focus({ preventScroll: true });
    scrollTo(0, state.top);
  } else if (wanted) {
    wanted.classList.add('wanted');
    wanted.querySelector('input').focus({ preventScroll: true });
    wanted.scrollIntoView({ block: 'center' });
  } else if (/level=|find=/.test(location.hash)) {
    view.focus({ preventScroll: true });
    if (byId('levels').getBoundingClientRect().top < 0) byId('tools').scrollIntoView();
  }
}

byId('find').oninput = ({ target }) => {
  const isFinding = location.hash.startsWith('#find=');
  if (!isFinding) rememberPlace();
  history[isFinding ? 'replaceState' : 'pushState'](null, '', `#${new URLSearchParams({ find: target.value })}`);
  drawGallery();
};
addEventListener('click', ({ target }) => target.closest('a[href^="#"]') && rememberPlace(), true);
addEventListener('beforeunload', rememberPlace);
addEventListener('hashchange', showGallery);
showGallery();

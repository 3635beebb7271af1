// Which view is on show. The address holds it, so that Back works: #level=2&cluster=7, #find=name,
// #class=run or #show=classes.
const view = byId('view');
const VIEWS = {
  queue: { title: listed.predicted ? 'To check' : 'To label', draw: queueView, exists: Boolean(queue) },
  clusters: { title: 'Clusters', draw: clustersView, exists: levels.length > 0 },
  classes: { title: 'Classes', draw: classesView, exists: true },
  unlabelled: { title: 'Unlabelled', draw: () => classView(''), exists: true },
  differences: { title: 'Differences', draw: differencesView, exists: differences.length > 0 },
};
const tabs = Object.keys(VIEWS).filter((name) => VIEWS[name].exists);
const currentAddress = () => new URLSearchParams(location.hash.slice(1));

function currentTab() {
  const address = currentAddress();
  if (address.get('find')) return null;
  if (address.has('class')) return 'classes';
  return tabs.includes(address.get('show')) ? address.get('show') : tabs[0];
}

// Returns the card of the video that the address names, if any.
function drawGallery() {
  const address = currentAddress();
  byId('find').value = address.get('find') ?? '';
  byId('tabs').replaceChildren(...tabs.map((name) =>
    html('a', { href: `#show=${name}`, 'aria-current': name === currentTab() }, VIEWS[name].title)));
  byId('levels').replaceChildren();
  byId('trail').replaceChildren();
  stills.disconnect();
  if (address.get('find')) view.replaceChildren(...foundView(address.get('find')));
  else if (address.has('class')) view.replaceChildren(...classView(address.get('class')));
  else view.replaceChildren(...VIEWS[currentTab()].draw(address));
  return view.querySelector(`[data-at="${Number(address.get('video') ?? -1)}"]`);
}

// The browser would restore the scroll position before the view is drawn again.
history.scrollRestoration = 'manual';
function rememberPlace() {
  const count = (kind) => [kind, view.querySelector(`.${kind}`)?.children.length];
  const link = document.activeElement.closest('a')?.getAttribute('href');
  const place = { grown: Object.fromEntries(['clusters', 'members'].map(count)), top: scrollY, link };
  history.replaceState({ ...history.state, ...place }, '');
}

function showGallery() {
  const wanted = drawGallery();
  const { state } = history;
  if (state) {
    const link = [...document.links].find((each) => each.getAttribute('href') === state.link);
    (link ?? view).focus({ preventScroll: true });
    scrollTo(0, state.top);
  } else if (wanted) {
    wanted.classList.add('wanted');
    wanted.querySelector('input').focus({ preventScroll: true });
    wanted.scrollIntoView({ block: 'center' });
  } else if (location.hash.includes('=')) {
    view.focus({ preventScroll: true });
    if (byId('tabs').getBoundingClientRect().top < byId('tools').offsetHeight) byId('gallery').scrollIntoView();
  }
}

// These views are made of the labels. A list keeps its cards while the user works through it.
function redrawByLabels() {
  if (!['classes', 'unlabelled'].includes(currentTab()) || viewer.open) return;
  if (view.querySelector('.members')?.matches(':focus-within')) return;
  const focused = document.activeElement.getAttribute('aria-label');
  rememberPlace();
  drawGallery();
  [...view.querySelectorAll('.name-box')].find((box) => box.getAttribute('aria-label') === focused)?.focus();
}

function showGalleryTally() {
  const counts = classCounts();
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const isOfStoredClassifier = listed.predicted && !listed.labels.length;
  const unsaved = isSaved.filter((each) => !each).length;
  showTally({
    tally: `${counted(total, 'video')} labelled, with ${counted(counts.length, 'name')}.`,
    unsaved: unsaved ? `${counted(unsaved, 'change')} not downloaded.` : '',
    names: counts.map(([name]) => name),
    canUndo: undoable.length > 0,
  });
  nameDownload('labels', project.countUnknown([...typed.edits.keys()].filter((key) => typed.get(key).label)),
    isOfStoredClassifier ? 'This page was written without the labels that the classifier was fitted on.' : '');
}

byId('download').onclick = downloadLabels;
byId('undo').onclick = () => watchAgain(undo());
byId('load').onclick = () => byId('list-file').click();
byId('list-file').onchange = async ({ target }) => {
  if (target.files.length) await loadList(target.files[0]);
  target.value = ''; // so that the same file can be loaded again
};
byId('find').oninput = ({ target }) => {
  const address = `#${new URLSearchParams({ find: target.value })}`;
  if (location.hash.startsWith('#find=')) {
    history.replaceState(null, '', address);
  } else {
    rememberPlace();
    history.pushState(null, '', address);
  }
  drawGallery();
};
addEventListener('click', ({ target }) => target.closest('a[href^="#"]') && rememberPlace(), true);
addEventListener('beforeunload', rememberPlace);
addEventListener('hashchange', showGallery);
addEventListener('storage', () => whenIdle(catchUp));
addEventListener('labelled', showGalleryTally);
addEventListener('labelled', () => whenIdle(redrawByLabels));
viewer.addEventListener('close', () => whenIdle(redrawByLabels));

byId('duplicates')?.append(paged('clusters', data.gallery.duplicates, pairCard, 8));
byId('focus')?.append(...data.gallery.focus.map(focusCard));
shareLabelled();
catchUp();
showGallery();
Promise.all([project.located, takeOverRelease2()]).then(shareLabelled).then(catchUp);

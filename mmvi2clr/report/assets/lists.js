// The views that list videos by their label, their file name, or their turn to be labelled.
const { queue } = data.gallery;
const suspected = new Set(listed.predicted ? queue.filter(listedLabel) : []);

const isSuspected = (at) => suspected.has(at) && !isTouched(at) && labels[at] === project.current(listedLabel(at));
const isOpen = (at) => !labels[at] || isSuspected(at);
const isUnlike = (at) => listed.predicted?.[at] === '';

// `describe()` gives the line above the videos.
function listView(places, describe, options) {
  const start = button({ class: 'pill primary', id: 'start' },
    () => openViewer(places, Math.max(0, places.findIndex(isOpen))), 'Watch them in turn');
  return [
    html('div', { class: 'controls' }, places.length > 0 && start, liveText(html('p', { class: 'quiet' }), describe)),
    memberGrid(places, options),
  ];
}

function describeQueue() {
  const open = queue.filter(isOpen);
  if (!listed.predicted) return `${counted(open.length, 'video')} to label, the most useful first.`;
  const errors = open.filter(isSuspected).length;
  const unlike = open.filter((at) => !labels[at] && isUnlike(at)).length;
  const predictions = open.length - errors - unlike;
  return [
    errors && `${counted(errors, 'given label')} may be wrong.`,
    unlike && `${counted(unlike, 'video')} to label, unlike the labelled videos.`,
    predictions && `${counted(predictions, 'prediction')}, the least sure first. Click one to confirm it.`,
  ].filter(Boolean).join(' ') || 'Nothing is left to check here.';
}

function predictionButton(at) {
  if (isUnlike(at)) return html('small', { class: 'unlike' }, UNLIKE);
  const confirm = button({ class: 'link guess choice' }, () => giveLabel([at], predictionOf(at)));
  return liveText(confirm, () => `${predictionOf(at)}${labels[at] === predictionOf(at) ? ' ✓' : '?'} ${percent(listed.confidences[at])}`);
}

const queueView = () => listView(queue, describeQueue, listed.predicted && { extras: predictionButton });

function classView(label) {
  const describe = () => `${counted(placesOf(label).length, 'video')} ${label ? `labelled “${label}”` : 'without a label'}.`;
  return listView(previewsFirst(placesOf(label)), describe);
}

const plain = (text) => text.normalize().toLowerCase();
const plainNames = listed.names.map(plain);

// The text is part of a name, or a whole path.
function foundView(text) {
  const asked = plain(text.startsWith(root.path) ? text.slice(root.path.length) : text);
  const places = everyPlace.filter((at) => (plainNames[at] ?? plain(listed.names[at])).includes(asked));
  return listView(places, () => `${counted(places.length, 'video')} found.`, { extras: linkToCluster, pageSize: 16 });
}

function classCard(name) {
  const places = placesOf(name);
  const examples = places.length ? places : everyPlace.filter((at) => predictionOf(at) === name);
  return html('div', { class: 'card' },
    html('a', { class: 'cluster', href: `#${new URLSearchParams({ class: name })}` },
      html('header', {}, html('h3', {}, name), html('small', {}, places.length ? counted(places.length, 'video') : 'only predicted')),
      html('div', { class: 'three' }, previewsFirst(examples).slice(0, 3).map((at) => preview(videoAt(at))))),
    nameBox(`class ${name}`, () => [name], (label) => renameClass(name, label)));
}

function classesView() {
  const names = classNames();
  const hint = 'Type another name to rename a class, in every page. The name of another class merges the two.';
  return [
    html('p', { class: 'quiet' }, names.length ? hint : 'No video has a label yet.'),
    paged('clusters', names, classCard, 24, grown('clusters')),
  ];
}

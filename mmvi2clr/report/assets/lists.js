// The views that list videos by their label, their file name, or their turn to be labelled.
const { queue } = data.gallery;

function listView(places, text, options) {
  const start = button({ class: 'pill primary', id: 'start' }, () => {
    const firstOpen = places.findIndex((at) => !labels[at] || !typed.get(keys[at]));
    openViewer(places, Math.max(0, firstOpen));
  }, 'Watch them in turn');
  return [
    html('div', { class: 'controls' }, places.length > 0 && start, html('p', { class: 'quiet' }, text)),
    memberGrid(places, options),
  ];
}

function queueView() {
  if (!listed.predicted) return listView(queue, `${counted(queue.length, 'video')} to label, the most useful first.`);
  const confirm = (at) =>
    button({ class: 'link guess', title: `Confirm ${describePrediction(at)}` }, () => giveLabel([at], listed.predicted[at]),
      `${listed.predicted[at]}? ${percent(listed.confidences[at])}`);
  const doubts = queue.filter(listedLabel).length;
  let text = `${counted(queue.length - doubts, 'prediction')}, the least sure first. Click one to confirm it.`;
  if (doubts) text = `${counted(doubts, 'given label')} that may be wrong, and then ${text}`;
  return listView(queue, text, { extras: confirm });
}

function classView(label) {
  const places = previewsFirst(placesOf(label));
  const count = counted(places.length, 'video');
  return listView(places, label ? `${count} labelled “${label}”.` : `${count} without a label.`);
}

const plain = (text) => text.normalize().toLowerCase();
const plainNames = listed.names.map(plain);

// The text is part of a name, or a whole path.
function foundView(text) {
  const asked = plain(text.startsWith(root.path) ? text.slice(root.path.length) : text);
  const places = everyPlace.filter((at) => plainNames[at].includes(asked));
  return listView(places, `${counted(places.length, 'video')} found.`, { extras: linkToCluster, pageSize: 16 });
}

function renameClass(before, after) {
  catchUp();
  const places = placesOf(before);
  let action = `Renamed “${before}” to “${after}”`;
  if (!after) action = `Cleared the ${counted(places.length, 'video')} of “${before}”`;
  else if (after !== before && labels.includes(after)) action = `Merged “${before}” into “${after}”`;
  setLabels(places.map((at) => [at, after]), action);
}

function classCard(name) {
  const places = placesOf(name);
  return html('div', { class: 'card' },
    html('a', { class: 'cluster', href: `#${new URLSearchParams({ class: name })}` },
      html('header', {}, html('h3', {}, name), html('small', {}, counted(places.length, 'video'))),
      html('div', { class: 'three' }, previewsFirst(places).slice(0, 3).map((at) => preview(videoAt(at))))),
    nameBox(`class ${name}`, () => [name], (label) => renameClass(name, label)));
}

function classesView() {
  const names = classCounts().map(([name]) => name);
  const hint = 'Type another name to rename a class. The name of another class merges the two.';
  return [
    html('p', { class: 'quiet' }, names.length ? hint : 'No video has a label yet.'),
    paged('clusters', names, classCard, 24, grown('clusters')),
  ];
}

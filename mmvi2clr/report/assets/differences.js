// Where the list that the page was made with differs from what was typed before then.
// The user's later word wins, and the page offers the other.
const disputed = new LabelStore('disputed'); // what the browser held

// A list that holds most of the last download is that download, corrected. So a row that it lacks
// was deleted. Any other list says nothing about the videos that it lacks.
function isCorrectedDownload() {
  const downloaded = everyPlace.filter((at) => filed.get(keys[at])?.label);
  return 2 * downloaded.filter(listedLabel).length >= downloaded.length;
}

function settleDifferences() {
  const hasDeletions = isCorrectedDownload();
  const earlier = everyPlace.filter((at) => typed.get(keys[at])?.time < data.written_at);
  const winners = [];
  for (const at of earlier) {
    const word = typed.get(keys[at]);
    const download = filed.get(keys[at]);
    if (word.label === listedLabel(at)) continue;
    if (listedLabel(at)) {
      const wasCorrected = listedLabel(at) !== download?.label && word.time < listed.labelled_at;
      winners.push([keys[at], wasCorrected ? listedLabel(at) : word.label]);
    } else if (hasDeletions && download?.label === word.label && download.time < listed.labelled_at) {
      winners.push([keys[at], '']);
    }
  }
  disputed.set(winners.map(([key]) => [key, typed.get(key).label]), data.written_at);
  typed.set(winners, data.written_at);
  filed.set(winners.filter(([, label]) => !label), listed.labelled_at);
  fileListed(earlier);
}

if (listed.labels.length) settleDifferences();
readLabels();
const differences = everyPlace.filter((at) => disputed.get(keys[at])?.time === data.written_at);

function differencesView() {
  const sides = { List: listedLabel, Browser: (at) => disputed.get(keys[at]).label };
  const choices = (at) => Object.entries(sides).map(([side, labelOf]) =>
    button({ class: 'link' }, () => giveLabel([at], labelOf(at)), `${side}: ${labelOf(at) || 'no label'}`));
  const takeAll = Object.entries(sides).map(([side, labelOf]) => {
    const whose = `the ${side.toLowerCase()}’s labels`;
    const take = () => setLabels(differences.map((at) => [at, labelOf(at)]), `Took ${whose}`);
    return button({ class: 'pill' }, take, `Take all ${whose}`);
  });
  return [
    html('p', { class: 'quiet' }, 'Each box holds what you said last, in the list or in this browser.'),
    html('div', { class: 'controls' }, takeAll),
    memberGrid(differences, { extras: choices }),
  ];
}

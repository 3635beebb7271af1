// Where the list that the page was made with differs from what the browser held before then.
//
// A list may be any old copy, so its date proves nothing, and nor does a row that it lacks. A row
// replaces what was typed only if it is a download's, and somebody has changed it since.
const disputed = new LabelStore('disputed'); // what the browser held

function takeOverList() {
  const [rows, downloaded] = [new Set(listed.rows), new Set(listed.confirmed)];
  const isShared = listed.list && listed.labels.filter(Boolean).length <= MOST_SHARED;
  const [winners, losers, disputes] = [[], [], []];
  for (const at of everyPlace) {
    const [key, given, word] = [keys[at], listedLabel(at), typed.get(keys[at])];
    const isFromThisList = Boolean(listed.list) && word?.list === listed.list;
    // An empty cell may be one that `suggest` left to be filled.
    const speaks = given || downloaded.has(at) || (rows.has(at) && isFromThisList);
    if (!speaks || (word ? word.time >= data.written_at : !isShared)) continue;
    const held = word && project.renamed(word.label, word.time);
    const isDownloaded = word && [word.label, held].includes(filed.get(key)?.label);
    const mayReplace = !held || word.list || (downloaded.has(at) && isDownloaded);
    const isNews = listed.list && !filed.hasHeld(key, given);
    if (word && held !== project.current(given)) disputes.push([key, held]);
    (!word || isFromThisList || (isNews && mayReplace) ? winners : losers).push([at, given]);
  }
  disputed.set(disputes, data.written_at);
  typed.set(winners.map(([at, given]) => [keys[at], project.whenWritten(given)]), data.written_at, listed.list);
  fileLabels(winners, data.written_at);
  fileLabels(losers, 0);
}

takeOverList();
const differences = everyPlace.filter((at) => disputed.get(keys[at])?.time === data.written_at);

live(byId('differ'), (note) => {
  const open = differences.filter((at) => !isTouched(at)).length;
  note.hidden = !open;
  note.firstChild.textContent = `The given list and this browser differ on ${counted(open, 'video')}.`;
});

function differencesView() {
  const sides = {
    List: (at) => project.current(listedLabel(at)),
    Browser: (at) => project.renamed(disputed.get(keys[at]).label, data.written_at),
  };
  const choices = (at) => Object.entries(sides).map(([side, labelOf]) =>
    liveText(button({ class: 'link choice' }, () => giveLabel([at], labelOf(at))), () => `${side}: ${labelOf(at) || 'no label'}`));
  const takeAll = Object.entries(sides).map(([side, labelOf]) => {
    const whose = `the ${side.toLowerCase()}’s labels`;
    const take = () => setLabels(differences.map((at) => [at, labelOf(at)]), `Took ${whose}`);
    return button({ class: 'pill' }, take, `Take all ${whose}`);
  });
  return [
    html('p', { class: 'quiet' }, 'Each box holds the label that counts now.'),
    html('div', { class: 'controls' }, takeAll),
    memberGrid(differences, { extras: choices }),
  ];
}

// What the gallery and the timeline both have above them: the tally, Undo and Download.
const MOST_SUGGESTED_NAMES = 1000;

// `unsaved` says what was never downloaded, or is ''.
function showTally({ tally, unsaved, names, canUndo }) {
  byId('tally').textContent = tally;
  byId('unsaved').textContent = unsaved && `${unsaved} ${storage.fault}`.trim();
  byId('undo').disabled = !canUndo;
  byId('download').disabled = !names.length && !unsaved;
  byId('download').classList.toggle('primary', Boolean(unsaved));
  const options = names.slice(0, MOST_SUGGESTED_NAMES).sort().map((value) => html('option', { value }));
  byId('classes').replaceChildren(...options);
}

// While something is being typed, the keys undo the typing, as they do anywhere.
addEventListener('keydown', (event) => {
  const isUndo = event.key === 'z' && (event.ctrlKey || event.metaKey);
  if (!isUndo || event.target.isTyped || event.target.id === 'find') return;
  event.preventDefault();
  byId('undo').onclick();
});

// Puts the timeline's parts on the page, and keeps them up to date.
function drawTimeline() {
  const labelled = entriesOf(recordings).map(({ recording, stretch }) => labelOf(recording, stretch)).filter(Boolean);
  const names = commonest(labelled).map(([name]) => name);
  const unsaved = recordings.filter(({ isUnsaved }) => isUnsaved).length;
  showTally({
    tally: `${counted(labelled.length, 'stretch', 'stretches')} labelled, with ${counted(names.length, 'name')}.`,
    unsaved: unsaved ? `Changes to ${counted(unsaved, 'recording')} not downloaded.` : '',
    names,
    canUndo: undoable.length > 0,
  });
  if (!data.clusters) byId('legend').replaceChildren(...names.map((name) => swatch(colourOfLabel(name), name)));
  offerFilters(names.sort());
  drawEditor();
  drawStrips();
}

function drawStrips() {
  drawZoomed();
  drawWhole();
  for (const canvas of document.querySelectorAll('canvas.strip')) canvas.draw();
}

const LIST_DELAY = 200; // ms, so that a key's own effect shows first

// The list keeps its rows while the user works in it.
function refreshStretchList() {
  if (byId('stretches').matches(':focus-within, :active')) return;
  drawStretchList(document.querySelectorAll('.row').length);
}

byId('download').onclick = async () => {
  await rootFound;
  catchUp();
  downloadList('stretches.csv', recordings.flatMap(labelledRows));
  for (const recording of recordings.filter(({ isUnsaved }) => isUnsaved)) saveStretches(recording, false);
  drawTimeline();
};
byId('undo').onclick = undo;
addEventListener('labelled', drawTimeline);
addEventListener('labelled', () => setTimeout(refreshStretchList, LIST_DELAY));
addEventListener('resize', drawStrips);

fill(byId('recording'), {}, recordings.map(({ name }, value) => html('option', { value }, name)));
byId('clusters')?.append(paged('clusters', [...Array(data.clusters).keys()], clusterCard, 12));
byId('recordings')?.append(paged('recordings', recordings, recordingCard, 20));
drawTimeline();
drawStretchList();
choose(recordings[0], 0);
showSpan(0, Infinity);

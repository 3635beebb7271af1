// Puts the timeline's parts on the page, and keeps them up to date.
function drawTimeline() {
  const labelled = entriesOf([...recordings, ...otherRecordings()]).filter(labelOfEntry);
  const names = commonest(labelled.map(labelOfEntry)).map(([name]) => name);
  const open = labelled.filter(({ stretch }) => stretch.name === null).length;
  const unsaved = recordings.filter(({ isUnsaved }) => isUnsaved).length;
  showTally({
    tally: `${counted(labelled.length, 'stretch', 'stretches')} labelled, with ${counted(names.length, 'name')}.`
      + (open ? ` ${thousands(open)} not confirmed.` : ''),
    unsaved: unsaved ? `Changes to ${counted(unsaved, 'recording')} not downloaded.` : '',
    names,
    canUndo: undoable.length > 0,
  });
  nameDownload('stretches', project.countUnknown(storedKeys()));
  if (!data.clusters) byId('legend').replaceChildren(...names.map((name) => swatch(colourOfLabel(name), name)));
  offerFilters(names.sort());
  countListed();
  drawEditor();
  drawStrips();
}

function drawStrips() {
  drawZoomed();
  drawWhole();
  for (const canvas of document.querySelectorAll('canvas.strip')) canvas.draw();
}

// The list keeps its rows while the user works in it.
function redrawLists() {
  if (!byId('stretches').matches(':focus-within')) drawStretchList(document.querySelectorAll('.row').length);
  drawClasses();
}

byId('download').onclick = async () => {
  await project.located;
  catchUp();
  downloadList(byId('download').dataset.name, [...recordings, ...otherRecordings()].flatMap(labelledRows));
  for (const recording of recordings.filter(({ isUnsaved }) => isUnsaved)) saveStretches(recording, false);
  drawTimeline();
};
byId('undo').onclick = undo;
addEventListener('storage', () => whenIdle(catchUp));
addEventListener('labelled', drawTimeline);
addEventListener('labelled', () => whenIdle(redrawLists));
addEventListener('resize', drawStrips);

fill(byId('recording'), {}, recordings.map(({ name }, value) => html('option', { value }, name)));
byId('clusters')?.append(paged('clusters', [...Array(data.clusters).keys()], clusterCard, 12));
byId('recordings')?.append(paged('recordings', recordings, recordingCard, 20));
drawTimeline();
redrawLists();
project.located.then(() => project.share(storedKeys()));
choose(recordings[0], 0);
showSpan(0, Infinity);

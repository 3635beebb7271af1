// Giving the videos on this page the labels of a list that the user picks.

function segmentsByFileName() {
  const found = new Map();
  listed.names.forEach((name, at) => {
    const { path, start, end } = splitAddress(name.normalize());
    if (!found.has(fileName(path))) found.set(fileName(path), []);
    found.get(fileName(path)).push({ at, path, start: Number(start), end: end ? Number(end) : Infinity });
  });
  return found;
}

// The list may come from another folder or machine, so only the ends of the paths must agree.
function placesOfRow(row, segments) {
  const path = `/${row.path.normalize().replaceAll('\\', '/').replace(/^(\.{0,2}\/)+/, '')}`;
  let inFile = (segments.get(fileName(path)) ?? [])
    .filter((each) => path.endsWith(`/${each.path}`) || pathOf(each.path).endsWith(path));
  if (inFile.some((each) => pathOf(each.path) === path)) inFile = inFile.filter((each) => pathOf(each.path) === path);
  if (new Set(inFile.map((each) => each.path)).size > 1) throw new Error(`${row.path} could be several videos`);
  const same = inFile.filter(({ start, end }) => start === row.start && end === row.end);
  const inside = inFile.filter(({ start, end }) => row.start <= (start + end) / 2 && (start + end) / 2 < row.end);
  return (same.length ? same : inside).map(({ at }) => at);
}

async function loadList(file) {
  const segments = segmentsByFileName();
  const found = new Map();
  const unknown = [];
  try {
    for (const row of parseList(new Uint8Array(await file.arrayBuffer()))) {
      const places = placesOfRow(row, segments);
      if (!places.length) unknown.push(row.path);
      for (const at of places) {
        if ((found.get(at) ?? row.label) !== row.label) throw new Error(`${row.path} has two labels`);
        found.set(at, row.label);
      }
    }
  } catch (error) {
    announce(`${file.name} was not loaded: ${error.message}.`);
    return;
  }
  let action = `Loaded ${counted(found.size, 'label')} from ${file.name}`;
  if (unknown.length) action += `; no video here fits ${counted(unknown.length, 'row')}, such as ${unknown[0]}`;
  fileLabels([...found], now());
  setLabels([...found], action);
}

// Writing and reading lists of labels. A row has a `path`, a `start`, an `end` and a `label`.

// As in the CSV files that the commands write, an apostrophe marks text that would otherwise be
// taken for a formula, a number, several labels or none.
const NEEDS_MARK = /^[-=+@'\s[{?#<–—]|[,;|]|^\d+\.\d|^(na|n\/a|nan|null)$/i;
const MEANS_NONE = /^(na|n\/a|nan|null|-|\?)$/i;
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const textCell = (text) => quoted(NEEDS_MARK.test(text) ? `'${text}` : text);

function cellText(cell) {
  const isMarked = cell.startsWith("'") && (NEEDS_MARK.test(cell.slice(1)) || /^'\d/.test(cell));
  return isMarked ? cell.slice(1) : cell.replace(MEANS_NONE, '');
}

// A row `isConfirmed` unless it is a prediction that nobody has checked.
function downloadList(name, rows) {
  const hasTimes = rows.some(({ start, end }) => start !== '' || end !== '');
  const lines = rows.map(({ path, start, end, label, isConfirmed }) =>
    [quoted(path), ...(hasTimes ? [start, end] : []), textCell(label), isConfirmed ? 'yes' : 'no'].join(','));
  const header = `video,${hasTimes ? 'start,end,' : ''}label,confirmed`;
  html('a', { href: URL.createObjectURL(blobOf(`\ufeff${[header, ...lines].join('\r\n')}\r\n`)), download: name }).click();
}

// Spreadsheets save UTF-8, UTF-16 with a byte-order mark, or Windows' own encoding.
function decodeText(bytes) {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder('windows-1252').decode(bytes);
  }
}

function splitCells(text, separator) {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, 'g');
  const rows = [[]];
  for (const [, inQuotes, plain, after] of text.matchAll(cell)) {
    rows.at(-1).push((inQuotes?.replaceAll('""', '"') ?? plain).trim());
    if (after !== separator) rows.push([]);
  }
  return rows.filter((cells) => cells.some(Boolean));
}

// Of a number, with a point or a comma, or of [H:]MM:SS. NaN if it is neither.
function parseSeconds(text) {
  if (!/^(\d+:){0,2}\d+([.,]\d*)?$/.test(text.trim())) return NaN;
  return text.replace(',', '.').split(':').reduce((total, part) => 60 * total + Number(part), 0);
}

// Reads a table with titles. It guesses nothing, for `cluster --labels` reads the other kinds.
function parseList(bytes) {
  const text = decodeText(bytes).replace(/^sep=.\s+/, '');
  const [titles = [], ...rows] = splitCells(text, text.match(/[,;\t]/)?.[0] ?? ',');
  const column = (pattern) => titles.findIndex((title) => pattern.test(title));
  const [path, label] = [column(/^(video|path|file|filename)$/i), column(/^(label|class)$/i)];
  const [start, end, confirmed] = [column(/^start$/i), column(/^end$/i), column(/^confirmed$/i)];
  const hasOtherTimes = titles.some((title, n) => n !== start && n !== end && /start|end|time|duration/i.test(title));
  if (path < 0 || label < 0 || hasOtherTimes) {
    throw new Error('its first row must name the columns video and label, and perhaps start and end. '
      + 'Give other kinds of list to “mmvi2clr cluster --labels”');
  }
  // Predictions are no labels, and an empty cell clears one only in a download.
  const arePredictions = column(/^confidence$/i) >= 0;
  if (arePredictions && confirmed < 0) throw new Error('it holds predictions, which nobody has confirmed');
  const speaks = (cells) => /^yes$/i.test(cells[confirmed]) || (!cells[confirmed] && !arePredictions && cellText(cells[label] ?? ''));
  return rows.filter(speaks).map((cells) => {
    const address = splitAddress(cells[path] ?? '');
    const times = [cells[start] || address.start, cells[end] || address.end];
    const wrong = times.find((time) => time && Number.isNaN(parseSeconds(time)));
    if (wrong) throw new Error(`“${wrong}” is not a time in seconds`);
    return {
      path: address.path,
      start: times[0] ? parseSeconds(times[0]) : 0,
      end: times[1] ? parseSeconds(times[1]) : Infinity,
      label: cellText(cells[label] ?? '').normalize(),
    };
  });
}

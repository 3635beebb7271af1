// Writing and reading lists of labels. A row has a `path`, a `start`, an `end` and a `label`.

// As in the CSV files that the commands write, no cell may start a formula.
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
const textCell = (text) => quoted(/^[-=+@'\t\r]/.test(text) ? `'${text}` : text);

function downloadList(name, rows) {
  const hasTimes = rows.some(({ start, end }) => start !== '' || end !== '');
  const lines = rows.map(({ path, start, end, label }) =>
    (hasTimes ? [quoted(path), start, end, textCell(label)] : [quoted(path), textCell(label)]).join(','));
  const header = hasTimes ? 'video,start,end,label' : 'video,label';
  const text = `\ufeff${header}\r\n${lines.join('\r\n')}\r\n`;
  const parts = text.split(RAW_BYTE).map((part, n) => (n % 2 ? Uint8Array.of(part.charCodeAt(0)) : part));
  html('a', { href: URL.createObjectURL(new Blob(parts, { type: 'text/csv' })), download: name }).click();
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
  const [start, end] = [column(/^start$/i), column(/^end$/i)];
  const hasOtherTimes = titles.some((title, n) => n !== start && n !== end && /start|end|time|duration/i.test(title));
  if (path < 0 || label < 0 || hasOtherTimes) {
    throw new Error('its first row must name the columns video and label, and perhaps start and end. '
      + 'Give other kinds of list to `mmvi2clr cluster --labels`');
  }
  return rows.map((cells) => {
    const address = splitAddress(cells[path] ?? '');
    const times = [cells[start] || address.start, cells[end] || address.end];
    const wrong = times.find((time) => time && Number.isNaN(parseSeconds(time)));
    if (wrong) throw new Error(`“${wrong}” is not a time in seconds`);
    return {
      path: address.path,
      start: times[0] ? parseSeconds(times[0]) : 0,
      end: times[1] ? parseSeconds(times[1]) : Infinity,
      label: (cells[label] ?? '').replace(/^'(?=[-=+@'])/, '').normalize(),
    };
  });
}

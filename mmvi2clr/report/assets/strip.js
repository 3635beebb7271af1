// Drawing stretches on a canvas, and writing times.
const THINNEST = 2; // pixels, so that two seconds in a day still show
const NOTHING = '#88919e33';
const UNLIKE_COLOUR = '#474d57';
const labelColours = new Map();

// As H:MM:SS, with as many of the `decimals` as are not 0.
function clock(seconds, decimals = 0) {
  const scale = 10 ** decimals;
  const ticks = Math.round(seconds * scale);
  const whole = Math.floor(ticks / scale);
  const twoDigits = (number) => `${number}`.padStart(2, '0');
  const fraction = `${(ticks % scale) / scale}`.slice(1);
  return `${Math.floor(whole / 3600)}:${twoDigits(Math.floor(whole / 60) % 60)}:${twoDigits(whole % 60)}${fraction}`;
}

function describeLength(seconds) {
  if (seconds < 60) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 3600) return `${Number((seconds / 60).toFixed(1))} min`;
  return `${Number((seconds / 3600).toFixed(1))} h`;
}

function colourOfLabel(label) {
  if (!labelColours.has(label)) labelColours.set(label, colourOf(labelColours.size));
  return labelColours.get(label);
}

// By cluster if the page has clusters, and else by label.
function colourOfStretch(recording, stretch) {
  const { cluster } = foundAs(recording, stretch);
  if (cluster !== null) return colourOf(cluster);
  const label = labelOf(recording, stretch);
  if (label) return colourOfLabel(label);
  return titleOfStretch(recording, stretch) ? UNLIKE_COLOUR : NOTHING;
}

function titleOfStretch(recording, stretch) {
  const { cluster, isUnlike } = foundAs(recording, stretch);
  if (isUnlike && stretch.name === null) return UNLIKE;
  return labelOf(recording, stretch) || (cluster === null ? '' : `Cluster ${cluster}`);
}

// Draws the time from `from` to `to`. Thin stretches come last, so that nothing covers them, and
// of several in one pixel only the first is drawn.
function drawStrip(canvas, recording, from = 0, to = recording.duration) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '13px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  const x = (time) => clamp((width * (time - from)) / (to - from), 0, width);
  const thin = new Map();
  for (const stretch of recording.stretches) {
    if (stretch.end <= from || stretch.start >= to) continue;
    const left = x(stretch.start);
    const room = x(stretch.end) - left;
    if (room < THINNEST) {
      if (!thin.has(Math.floor(left)) && titleOfStretch(recording, stretch)) thin.set(Math.floor(left), stretch);
      continue;
    }
    pen.fillStyle = colourOfStretch(recording, stretch);
    pen.fillRect(left, 0, room > 8 ? room - 1 : room, height);
    const title = height > 30 && room > 20 ? titleOfStretch(recording, stretch) : '';
    const fitting = [title, title.replace('Cluster ', '').replace(UNLIKE, '?')].find((text) => text && pen.measureText(text).width < room - 14);
    if (fitting) {
      pen.fillStyle = '#fff';
      pen.fillText(fitting, left + 9, height / 2);
    }
  }
  for (const [left, stretch] of thin) {
    pen.fillStyle = colourOfStretch(recording, stretch);
    pen.fillRect(left, 0, THINNEST, height);
  }
}

// The zoomed strip with its axis: which time it shows, and the gestures that change that.
const zoomed = byId('zoomed');
const TICK_STEPS = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];
const TICK_ROOM = 90; // pixels
const NARROWEST = 1; // seconds
const REACH = 10; // pixels by which a finger may miss a thin stretch

// The recording on show, its chosen stretch, the playhead, and the time that the strip spans.
const shown = { recording: recordings[0], number: 0, time: 0, from: 0, to: recordings[0].duration };

const chosenStretch = () => shown.recording.stretches[shown.number] ?? shown.recording.stretches.at(-1);
const secondsPerPixel = () => (shown.to - shown.from) / zoomed.clientWidth;
const timeAt = (clientX) => shown.from + (clientX - zoomed.getBoundingClientRect().left) * secondsPerPixel();
const offsetOf = (time) => `${(100 * (time - shown.from)) / (shown.to - shown.from)}%`;

function placeMark(id, time) {
  byId(id).style.left = offsetOf(time);
  byId(id).hidden = time < shown.from || time > shown.to;
}

function drawAxis() {
  const step = TICK_STEPS.find((each) => each >= TICK_ROOM * secondsPerPixel()) ?? shown.to;
  const ticks = [];
  for (let tick = Math.ceil(shown.from / step); tick * step < shown.to; tick++) {
    ticks.push(html('span', { style: `left: ${offsetOf(tick * step)}` }, clock(tick * step, 1)));
  }
  byId('axis').replaceChildren(...ticks);
}

function drawZoomed() {
  const { recording, number, from, to } = shown;
  const { start, end } = chosenStretch();
  drawAxis();
  drawStrip(byId('strip'), recording, from, to);
  byId('chosen').hidden = end <= from || start >= to;
  byId('chosen').style.left = offsetOf(Math.max(start, from));
  byId('chosen').style.right = `calc(100% - ${offsetOf(Math.min(end, to))})`;
  placeMark('playhead', shown.time);
  placeMark('start-handle', number > 0 ? start : -1);
  placeMark('end-handle', number < recording.stretches.length - 1 ? end : -1);
  byId('window').style.left = `${(100 * from) / recording.duration}%`;
  byId('window').style.width = `${(100 * (to - from)) / recording.duration}%`;
}

function showSpan(from, seconds) {
  const { duration } = shown.recording;
  const span = Math.min(duration, Math.max(NARROWEST, seconds));
  shown.from = clamp(from, 0, duration - span);
  shown.to = shown.from + span;
  drawZoomed();
}

// The moment `around` stays where it is on the screen.
function zoomBy(factor, around = clamp(shown.time, shown.from, shown.to)) {
  const span = shown.to - shown.from;
  const wanted = Math.max(NARROWEST, span * factor);
  showSpan(around - ((around - shown.from) * wanted) / span, wanted);
}

// Brings the chosen stretch into view, wide enough for a finger.
function revealChosen() {
  const { start, end } = chosenStretch();
  const isWide = (end - start) / secondsPerPixel() >= 4 * REACH;
  const span = isWide ? shown.to - shown.from : 5 * (end - start);
  const isInView = shown.from <= shown.time && shown.time <= shown.to;
  if (!isWide) showSpan((start + end - span) / 2, span);
  else showSpan(isInView ? shown.from : shown.time - span / 4, span);
}

// A thin stretch near the click is what was meant, rather than the wide one under it.
function clickAt(time) {
  const { recording } = shown;
  const reach = REACH * secondsPerPixel();
  const distance = ({ start, end }) => Math.max(0, start - time, time - end);
  const [thin] = recording.stretches
    .filter((each) => each.end - each.start < reach && distance(each) < reach && titleOfStretch(recording, each))
    .sort((a, b) => distance(a) - distance(b));
  choose(recording, thin ? thin.start : clamp(time, 0, recording.duration));
}

const fingers = new Map(); // where each is now
let travelled = 0;

zoomed.addEventListener('pointerdown', commitTyping, true);
zoomed.onpointerdown = (event) => {
  zoomed.setPointerCapture(event.pointerId);
  if (!fingers.size) travelled = 0;
  fingers.set(event.pointerId, event.clientX);
};
zoomed.onpointermove = ({ pointerId, clientX }) => {
  if (!fingers.has(pointerId)) return;
  const before = fingers.get(pointerId);
  const other = [...fingers].find(([id]) => id !== pointerId)?.[1];
  fingers.set(pointerId, clientX);
  travelled += Math.abs(clientX - before);
  if (other === undefined) showSpan(shown.from + (before - clientX) * secondsPerPixel(), shown.to - shown.from);
  else zoomBy(Math.max(REACH, Math.abs(before - other)) / Math.max(REACH, Math.abs(clientX - other)), timeAt(other));
};
zoomed.onpointerup = ({ pointerId, clientX }) => {
  if (fingers.delete(pointerId) && travelled < REACH / 2) clickAt(timeAt(clientX));
};
zoomed.onpointercancel = ({ pointerId }) => fingers.delete(pointerId);
zoomed.addEventListener('wheel', (event) => {
  if (!event.ctrlKey && !event.deltaX) return; // The page scrolls.
  event.preventDefault();
  if (event.ctrlKey) zoomBy(Math.exp(clamp(event.deltaY, -50, 50) / 100), timeAt(event.clientX));
  else showSpan(shown.from + event.deltaX * secondsPerPixel(), shown.to - shown.from);
}, { passive: false });

// The strip of the whole recording pans the zoomed one.
function panToPointer(event) {
  if (!event.buttons) return;
  const { left, width } = byId('whole').getBoundingClientRect();
  const span = shown.to - shown.from;
  showSpan(((event.clientX - left) / width) * shown.recording.duration - span / 2, span);
}

byId('whole').onpointerdown = panToPointer;
byId('whole').onpointermove = panToPointer;
byId('zoom-in').onclick = () => zoomBy(1 / 3);
byId('zoom-out').onclick = () => zoomBy(3);
byId('zoom-all').onclick = () => showSpan(0, Infinity);

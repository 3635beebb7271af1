// Making elements and short texts, for every page.
'use strict';

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const COLOURS = [
  '#2f6fd6', '#ef8a17', '#22a06b', '#dc3d4a', '#9061d9',
  '#8c5a3c', '#e573be', '#17b3c7', '#b3b019', '#5d6b82',
];

// Children are appended as nodes or as text, never parsed: file names cannot become markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function button(attributes, onclick, ...children) {
  const element = html('button', { type: 'button', ...attributes }, ...children);
  element.onclick = onclick;
  return element;
}

const thousands = new Intl.NumberFormat('en').format;
const counted = (count, noun, plural = `${noun}s`) => `${thousands(count)} ${count === 1 ? noun : plural}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const fileName = (path) => path.split('/').pop();
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const colourOf = (index) => COLOURS[index] ?? `hsl(${index * 137.5} 62% ${42 + (index % 3) * 10}%)`;
const swatch = (colour, text) =>
  html('span', {}, html('i', { class: 'dot', style: `background: ${colour}` }), text);
const pointIn = (drawing, event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse());

// Pairs of a value and how often it occurs, the commonest first.
function commonest(values) {
  const counts = new Map();
  for (const value of values) {
    const pair = counts.get(value);
    if (pair) pair[1]++;
    else counts.set(value, [value, 1]);
  }
  return [...counts.values()].sort(([, a], [, b]) => b - a);
}

// `picture` holds its `frames` side by side, and the style sheet steps through them.
function preview({ picture, frames, name = '' }) {
  const box = html('div', { class: 'preview', title: name });
  if (!picture) return fill(box, {}, [html('small', {}, fileName(name))]);
  const style = `--frames: ${frames}` + (frames === 1 ? '; animation: none' : '');
  return fill(box, {}, [html('img', { src: picture, alt: name, style })]);
}

// A grid of the first of `items`, which grows on demand. `draw` gets an item and its number.
function paged(kind, items, draw, pageSize, atLeast = 0) {
  const grid = html('div', { class: `grid ${kind}` });
  const more = button({ class: 'pill more' }, () => grid.grow()[0].querySelector('a, input, button').focus());
  grid.grow = (count = pageSize) => {
    const first = grid.children.length;
    const added = items.slice(first, first + count).map((item, number) => draw(item, first + number));
    grid.append(...added);
    more.textContent = `Show more (${thousands(items.length - grid.children.length)} left)`;
    if (grid.children.length === items.length) more.remove();
    return added;
  };
  const both = html('div', {}, grid, more);
  grid.grow(Math.max(pageSize, atLeast));
  return both;
}

// An element that `draw` fills, now and whenever a label changes, so that it is never stale.
function live(element, draw) {
  element.classList.add('live');
  element.refresh = () => draw(element);
  element.refresh();
  return element;
}

const liveText = (element, read) => live(element, () => (element.textContent = read()));
addEventListener('labelled', () => document.querySelectorAll('.live').forEach((each) => each.refresh()));

// Tells what the last action did.
function announce(text) {
  for (const line of document.querySelectorAll('.message')) line.replaceChildren(html('span', {}, text));
}

if (matchMedia('(prefers-reduced-motion: reduce)').matches) byId('play').checked = false;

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
  element.append(...children.flat().filter((child) => child));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
const fileName = (path) => path.split('/').pop();
const colourOf = (index) => COLOURS[index] ?? `hsl(${index * 137.5} 62% ${42 + (index % 3) * 10}%)`;
const swatch = (colour, text) => html('span', {}, html('i', { style: `background: ${colour}` }), text);
const pointIn = (drawing, event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse());

function preview({ picture, frames, name = '' }) {
  const style = `--frames: ${frames}` + (frames === 1 ? '; animation: none' : '');
  const content = picture ? html('img', { src: picture, alt: name, style }) : html('small', {}, fileName(name));
  return html('div', { class: 'preview', title: name }, content);
}

if (matchMedia('(prefers-reduced-motion: reduce)').matches) byId('play').checked = false;

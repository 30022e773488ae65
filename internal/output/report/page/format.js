// Elements and words. Text from the report becomes text nodes, never markup.

/** Spells out the characters that would hide or reorder text. */
const visible = text => String(text).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, c => '\\u' + c.codePointAt(0).toString(16).padStart(4, '0'));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(visible(child));
  }
  return node;
}

const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const badge = (tone, text) => element('span', {class: 'badge ' + tone}, text);

function button(label, onClick, attributes = {}) {
  const node = element('button', {type: 'button', ...attributes}, label);
  node.addEventListener('click', onClick);
  return node;
}

const numberFormat = new Intl.NumberFormat('en-US', {maximumFractionDigits: 1});
const number = n => numberFormat.format(n);
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
const spaced = word => word.replaceAll('_', ' ');

function size(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const step = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${number(step ? bytes / 1024 ** step : Math.round(bytes))} ${units[step]}`;
}

/** @type {[millis: number, name: string][]} */
const largeUnits = [[864e5, 'days'], [36e5, 'h'], [6e4, 'min']];

function duration(ms) {
  if (ms < 999.5) return `${Number(ms.toPrecision(3))} ms`;
  const [unit, name] = largeUnits.find(([unit]) => ms >= 2 * unit) ?? [1e3, 's'];
  return `${number(ms / unit)} ${name}`;
}

/** Cuts "2026-01-02 03:04:05.678", in UTC, between two positions. */
const timePart = (time, from, to) => new Date(time).toISOString().replace('T', ' ').slice(from, to);

const tip = document.getElementById('tip');

function showTip(event, lines) {
  tip.replaceChildren(...lines.filter(Boolean).map(line => element('p', {}, line)));
  tip.hidden = false;
  tip.style.left = Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + 'px';
  tip.style.top = Math.max(4, Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)) + 'px';
}

function withTip(node, lines) {
  node.addEventListener('pointermove', event => {
    event.stopPropagation();
    showTip(event, lines());
  });
  node.addEventListener('pointerleave', () => { tip.hidden = true; });
  return node;
}

function section(title, ...children) {
  const id = title.toLowerCase();
  document.getElementById('nav').append(element('a', {href: '#' + id}, title));
  return element('section', {id}, children.flat());
}

// The bytes of a frame, a page at a time.

import {button, element, replace} from './dom.js';
import {counted} from './format.js';

const lineBytes = 8;
const pageLines = 128;

/** @typedef {{at: number, bytes: (number | undefined)[]} | {at: number, leftOut: number}} Line */

/**
 * @param {Message} message
 * @returns {Line[]}
 */
function linesOf(message) {
  /** @type {Line[]} */
  const lines = [];
  let end = 0;
  for (const {from, hex} of message.pieces) {
    if (from > end) lines.push({at: end, leftOut: from - end});
    end = from + hex.length / 2;
    for (let at = from - from % lineBytes; at < end; at += lineBytes) {
      const offsets = Array.from({length: lineBytes}, (_, i) => at + i);
      lines.push({at, bytes: offsets.map(o => o >= from && o < end ? Number.parseInt(hex.slice(2 * (o - from), 2 * (o - from) + 2), 16) : undefined)});
    }
  }
  if (message.size > end) lines.push({at: end, leftOut: message.size - end});
  return lines;
}

/** @param {Line} line */
const endOf = line => line.at + ('leftOut' in line ? line.leftOut : lineBytes);

/** @param {Line} line */
function drawLine(line) {
  if ('leftOut' in line) return element('div', {class: 'left-out', 'data-at': line.at, 'data-to': endOf(line)}, counted(line.leftOut, 'byte') + ' not shown');
  const cells = (/** @type {(byte: number) => string} */ show, /** @type {string} */ blank) =>
    line.bytes.map((byte, i) => byte === undefined ? element('i', {}, blank) : element('i', {'data-at': line.at + i}, show(byte)));
  return element('div', {}, element('span', {class: 'soft'}, line.at.toString(16).padStart(4, '0')),
    element('span', {class: 'digits'}, cells(byte => byte.toString(16).padStart(2, '0'), '  ')),
    element('span', {class: 'letters'}, cells(byte => byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '·', ' ')));
}

/**
 * @param {Message} message
 * @param {(offset: number) => void} onPick is told of a click on a byte
 */
export function hexView(message, onPick) {
  const lines = linesOf(message);
  const node = element('div', {class: 'hex'});
  let first = 0;

  /** @param {number} line */
  function showFrom(line) {
    first = Math.max(line, 0);
    replace(node, first > 0 && button('Earlier bytes', () => showFrom(first - pageLines), {class: 'more'}), lines.slice(first, first + pageLines).map(drawLine),
      first + pageLines < lines.length && button('Later bytes', () => showFrom(first + pageLines), {class: 'more'}));
    node.scrollTop = 0;
  }

  /**
   * Lights up a field's bytes, and brings the first into sight.
   * @param {number} from
   * @param {number} to
   */
  function light(from, to) {
    const line = lines.findIndex(l => endOf(l) > from);
    if (to > from && line >= 0 && (line < first || line >= first + pageLines)) showFrom(line - 4);
    for (const cell of node.querySelectorAll('[data-at]')) {
      const at = Number(cell.getAttribute('data-at'));
      cell.classList.toggle('lit', at < to && Number(cell.getAttribute('data-to') ?? at + 1) > from);
    }
    const top = (node.querySelector('.lit')?.getBoundingClientRect().top ?? NaN) - node.getBoundingClientRect().top;
    if (top < 0 || top > node.clientHeight - 20) node.scrollTop += top - 40;
  }

  node.addEventListener('click', ({target}) => {
    if (target instanceof HTMLElement && target.dataset.at) onPick(Number(target.dataset.at));
  });
  showFrom(0);
  return {node, light};
}

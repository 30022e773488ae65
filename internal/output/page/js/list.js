// A list that scrolls over millions of events, and holds only those near the screen.

import {go, parameter, remember} from './address.js';
import {element, fill, replace} from './dom.js';
import {narrowBy} from './links.js';
import {drawRow, headingRow} from './row.js';
import {ask} from './server.js';

const rowHeight = 26;
/** Browsers cannot make an element much higher. Beyond it, a pixel stands for more. */
const mostHeight = 8e6;
export const fetchedRows = 300;

export class List {
  /** @type {Changes} */
  selection = {};
  /** @type {Pick<Listing, 'matches' | 'start' | 'rows'>} */
  held = {matches: 0, start: 0, rows: []};
  /** The first row on the screen. It may be a fraction. */
  position = 0;
  #isFetching = false;
  #expectedTop = 0;
  #rows = element('div', {role: 'rowgroup'});
  #spacer = element('div', {class: 'spacer'}, element('div', {class: 'window'}, this.#rows));
  #scroller = element('div', {class: 'scroller', tabindex: 0, 'aria-label': 'Events; arrow keys choose one'}, this.#spacer);
  node = element('div', {class: 'card list', role: 'grid'}, headingRow(), this.#scroller);

  /**
   * @param {() => void} onSelect is told when the keyboard has chosen a row
   * @param {(error: unknown) => void} onError
   */
  constructor(onSelect, onError) {
    this.onSelect = onSelect;
    this.onError = onError;
    this.#scroller.addEventListener('scroll', () => this.#scrolled());
    this.#scroller.addEventListener('wheel', event => this.#wheeled(event), {passive: false});
    this.#scroller.addEventListener('keydown', event => this.#pressed(event));
    this.#rows.addEventListener('click', event => this.#clicked(event));
    new ResizeObserver(() => setTimeout(() => this.moveTo(this.position))).observe(this.#scroller);
  }

  get #screenRows() {
    return this.#scroller.clientHeight / rowHeight;
  }

  get #lastPosition() {
    return Math.max(this.held.matches - this.#screenRows, 0);
  }

  get #scrollRange() {
    return Math.max(this.#scroller.scrollHeight - this.#scroller.clientHeight, 1);
  }

  get isAtEnd() {
    return this.position >= this.#lastPosition - 1;
  }

  /** @returns {Row | undefined} */
  get topRow() {
    return this.held.rows[Math.floor(this.position) - this.held.start];
  }

  /**
   * @param {number} id
   * @returns {number | undefined}
   */
  positionOf(id) {
    const index = this.held.rows.findIndex(row => row.id === id);
    return index < 0 ? undefined : this.held.start + index;
  }

  /** @param {number} position */
  moveTo(position) {
    this.#spacer.style.height = Math.min(this.held.matches * rowHeight, mostHeight) + 'px';
    this.position = Math.min(Math.max(position, 0), this.#lastPosition);
    this.#scroller.scrollTop = this.position / (this.#lastPosition || 1) * this.#scrollRange;
    this.#expectedTop = this.#scroller.scrollTop;
    this.#draw();
  }

  /** @param {number} position */
  centre(position) {
    this.moveTo(position - Math.floor(this.#screenRows / 2));
  }

  #scrolled() {
    if (this.#scroller.scrollTop === this.#expectedTop) return;
    this.#expectedTop = this.#scroller.scrollTop;
    this.position = Math.min(this.#expectedTop / this.#scrollRange, 1) * this.#lastPosition;
    this.#draw();
  }

  /** @param {WheelEvent} event */
  #wheeled(event) {
    if (this.held.matches * rowHeight <= mostHeight) return;
    event.preventDefault();
    this.moveTo(this.position + (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY / rowHeight : event.deltaY));
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const page = Math.floor(this.#screenRows);
    const distance = new Map([['PageDown', page], ['PageUp', -page], ['End', Infinity], ['Home', -Infinity]]).get(event.key);
    const step = new Map([['ArrowDown', 1], ['ArrowUp', -1]]).get(event.key);
    if (distance) this.moveTo(this.position + distance);
    if (step) this.#step(step);
    if (distance ?? step) event.preventDefault();
  }

  /** @param {number} step */
  #step(step) {
    const present = this.positionOf(Number(parameter('id')));
    const next = present === undefined ? Math.ceil(this.position) : present + step;
    const row = this.held.rows[next - this.held.start];
    if (!row) return;
    remember({id: row.id});
    this.moveTo(Math.max(Math.min(this.position, next), next + 1 - this.#screenRows));
    this.onSelect();
  }

  /** @param {MouseEvent} event */
  #clicked(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const id = target.closest('[data-id]')?.getAttribute('data-id');
    if (id && target.dataset.term) narrowBy(target.dataset.term, event, event.shiftKey ? {} : {id});
    else if (id) go({id});
  }

  #draw() {
    const {matches, start, rows} = this.held;
    const first = Math.floor(this.position);
    const end = Math.min(Math.ceil(this.position + this.#screenRows), matches);
    const selected = Number(parameter('id'));
    const shown = Array.from({length: Math.max(end - first, 0)}, (_, i) => rows[first + i - start]);
    replace(this.#rows, shown.map((row, i) => fill(drawRow(row, row?.id === selected), {'aria-rowindex': first + i + 2})));
    fill(this.node, {'aria-rowcount': matches + 1});
    this.#rows.style.marginTop = (first - this.position) * rowHeight + 'px';
    const margin = fetchedRows / 6;
    if (Math.max(first - margin, 0) < start || Math.min(end + margin, matches) > start + rows.length) this.#fetch(Math.floor((first + end - fetchedRows) / 2));
  }

  /** @param {number} start */
  async #fetch(start) {
    if (this.#isFetching) return;
    this.#isFetching = true;
    const {selection} = this;
    const listing = await ask('events', {...selection, start: Math.max(start, 0), count: fetchedRows}).catch(this.onError);
    this.#isFetching = false;
    if (!listing) return;
    if (selection === this.selection) this.held = listing;
    this.moveTo(this.position);
  }
}

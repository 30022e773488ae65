// A table that sorts and filters. Only one page of rows is in the document, until it is printed.

import {parameter, remember} from './address.js';
import {button, element, replace, section, visible} from './dom.js';
import {number} from './format.js';

const pageRows = 20;
const collator = new Intl.Collator('en', {numeric: true});

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => string | false | undefined} value
 * @param {Column<T>['draw']} [draw]
 * @returns {Column<T>}
 */
export function column(title, value, style = '', draw = undefined) {
  return {title, style, draw, value: row => value(row) || undefined, text: row => value(row) || ''};
}

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => number | undefined} value is undefined if it is not known
 * @param {(value: number) => string} show
 * @param {Column<T>['draw']} [draw]
 * @returns {Column<T>}
 */
export function numeric(title, value, show = number, draw = undefined) {
  const text = (/** @type {T} */ row) => {
    const known = value(row);
    return known === undefined ? '' : show(known);
  };
  return {title, style: 'number', draw, value, text};
}

/**
 * @template T
 * @param {T[]} rows
 * @param {Column<T>} by
 * @param {number} direction
 */
function sorted(rows, by, direction) {
  const values = rows.map(by.value);
  let keys = values.map(Number);
  if (by.style !== 'number') {
    // Collating is slow, so it is done once for each distinct text.
    const texts = values.map(String);
    const ranks = new Map([...new Set(texts)].sort(collator.compare).map((text, rank) => [text, rank]));
    keys = texts.map(text => ranks.get(text) ?? 0);
  }
  const blank = values.map(value => Number(value === undefined));
  return rows.map((_, i) => i).sort((a, b) => blank[a] - blank[b] || direction * (keys[a] - keys[b]) || a - b).map(i => rows[i]);
}

/**
 * A word matches a part of a text, but only the whole of a number.
 * @template T
 * @param {T} row
 * @param {Column<T>} c
 * @param {string} word
 */
function matches(row, c, word) {
  if (c.style !== 'number') return c.text(row).toLowerCase().includes(word);
  const digits = word.replaceAll(',', '');
  return /^[-\d.]+$|^[a-z]{1,4}$/.test(digits) && c.text(row).toLowerCase().replaceAll(',', '').split(' ').includes(digits);
}

/**
 * @template T
 * @param {T} row
 * @param {Column<T>} c
 */
function cell(row, c) {
  const text = c.text(row);
  const long = text.length > 40 && c.style !== 'prose';
  return element('td', {class: c.style, title: long ? visible(text) : undefined}, text && c.draw ? c.draw(text, row) : text);
}

/**
 * Its filter, order and page are in the address, under names that begin with its own.
 * @template T
 * @param {string} title
 * @param {T[]} rows
 * @param {(Column<NoInfer<T>> | false)[]} allColumns those without any value are left out
 */
export function tableSection(title, rows, allColumns) {
  if (rows.length === 0) return '';
  const columns = allColumns.filter(c => c !== false).filter(c => rows.some(row => c.value(row) !== undefined));
  const key = (/** @type {string} */ name) => title.toLowerCase() + '.' + name;
  const body = element('tbody');
  const count = element('span', {class: 'soft count'});
  const position = element('span');
  const filter = element('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter ' + title, value: parameter(key('filter'))});
  const where = element('select', {'aria-label': 'Column to filter'}, element('option', {value: ''}, 'in any column'),
    columns.map(c => element('option', {value: c.title, selected: c.title === parameter(key('in')) ? '' : undefined}, 'in ' + c.title)));
  const previous = button('‹ Previous', () => turnTo(page - 1));
  const next = button('Next ›', () => turnTo(page + 1));
  const pager = element('div', {class: 'pager'}, position, previous, next);
  const headings = columns.map(c => element('th', {class: c.style, scope: 'col'}, button(c.title, () => sortBy(c))));
  let ordered = rows;
  let matching = rows;
  let page = 0;

  /** @param {T[]} shown */
  const drawRows = shown => replace(body, shown.map(row => element('tr', {}, columns.map(c => cell(row, c)))));

  function drawPage() {
    page = Math.max(Math.min(Number.parseInt(parameter(key('page'))) || 0, Math.ceil(matching.length / pageRows) - 1), 0);
    const start = page * pageRows;
    const shown = matching.slice(start, start + pageRows);
    drawRows(shown);
    count.textContent = (matching.length < rows.length ? number(matching.length) + ' of ' : '') + number(rows.length);
    position.textContent = `${number(start + 1)}–${number(start + shown.length)} of ${number(matching.length)}`;
    pager.hidden = matching.length <= pageRows;
    previous.disabled = start === 0;
    next.disabled = start + pageRows >= matching.length;
  }

  function applyFilter() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const searched = columns.filter(c => where.value === '' || c.title === where.value);
    matching = ordered.filter(row => words.every(word => searched.some(c => matches(row, c, word))));
    drawPage();
  }

  function applyOrder() {
    const order = parameter(key('sort'));
    const descending = order.startsWith('-');
    const index = columns.findIndex(c => c.title === order.replace(/^-/, ''));
    headings.forEach(heading => heading.removeAttribute('aria-sort'));
    headings[index]?.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    ordered = index < 0 ? rows : sorted(rows, columns[index], descending ? -1 : 1);
    applyFilter();
  }

  /** @param {number} wanted */
  function turnTo(wanted) {
    remember({[key('page')]: wanted || undefined});
    drawPage();
  }

  /** @param {Column<T>} c */
  function sortBy(c) {
    const was = parameter(key('sort'));
    const descending = was === c.title || was !== '-' + c.title && c.style === 'number';
    remember({[key('sort')]: (descending ? '-' : '') + c.title, [key('page')]: undefined});
    applyOrder();
  }

  function filterChanged() {
    remember({[key('filter')]: filter.value, [key('in')]: where.value, [key('page')]: undefined});
    applyFilter();
  }

  filter.addEventListener('input', filterChanged);
  where.addEventListener('change', filterChanged);
  body.addEventListener('printing', () => drawRows(matching));
  body.addEventListener('printed', drawPage);
  applyOrder();
  return section(title, [count, rows.length > 1 && element('span', {class: 'tools'}, filter, where)],
    element('div', {class: 'card'}, element('div', {class: 'scroll'}, element('table', {}, element('thead', {}, element('tr', {}, headings)), body)), pager));
}

/** @param {string} name */
const tellTables = name => document.querySelectorAll('tbody').forEach(body => body.dispatchEvent(new Event(name)));

addEventListener('beforeprint', () => tellTables('printing'));
addEventListener('afterprint', () => tellTables('printed'));

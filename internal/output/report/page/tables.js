// Tables that sort and filter. Only one page of rows is ever in the document.

const pageRows = 20;
const collator = new Intl.Collator('en', {numeric: true});

/**
 * A column has a title and a value.
 * @param {string} title
 * @param {Function} value reads it from a row
 * @param {string} style
 * @param {Function} show turns the value into text or an element
 */
const column = (title, value, style = '', show = String) => ({title, value, style, show});
const numeric = (title, value, show = number) => column(title, value, 'number', show);
const isBlank = value => value === undefined || value === '';

function sorted(rows, {value, style}, direction) {
  const values = rows.map(value);
  let keys = values;
  if (style !== 'number') {
    // Collating is slow, so it is done once for each distinct text.
    const ranks = new Map([...new Set(values)].sort(collator.compare).map((text, rank) => [text, rank]));
    keys = values.map(text => ranks.get(text));
  }
  const blank = values.map(isBlank);
  return rows.map((_, i) => i).sort((a, b) => blank[a] - blank[b] || direction * (keys[a] - keys[b]) || a - b).map(i => rows[i]);
}

function cell(row, {value, style, show}) {
  const content = isBlank(value(row)) ? '' : show(value(row), row);
  const long = typeof content === 'string' && content.length > 40 && style !== 'prose';
  return element('td', {class: style, title: long ? visible(content) : undefined}, content);
}

function tableSection(title, rows, allColumns) {
  if (rows.length === 0) return '';
  const columns = allColumns.filter(c => c && rows.some(row => !isBlank(c.value(row))));
  const body = element('tbody');
  const count = element('span', {class: 'soft count'});
  const position = element('span');
  const filter = element('input', {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter ' + title});
  const previous = button('‹ Previous', () => show(start - pageRows));
  const next = button('Next ›', () => show(start + pageRows));
  const pager = element('div', {class: 'pager'}, position, previous, next);
  const texts = new Map();
  let ordered = rows, matching = rows, start = 0;

  function show(from) {
    start = from;
    const page = matching.slice(start, start + pageRows);
    body.replaceChildren(...page.map(row => element('tr', {}, columns.map(c => cell(row, c)))));
    count.textContent = (matching.length < rows.length ? number(matching.length) + ' of ' : '') + number(rows.length);
    position.textContent = `${number(start + 1)}–${number(start + page.length)} of ${number(matching.length)}`;
    pager.hidden = matching.length <= pageRows;
    previous.disabled = start === 0;
    next.disabled = start + pageRows >= matching.length;
  }

  function textOf(row) {
    if (!texts.has(row)) texts.set(row, columns.map(c => c.value(row) ?? '').join(' ').toLowerCase());
    return texts.get(row);
  }

  function refilter() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    matching = words.length ? ordered.filter(row => words.every(word => textOf(row).includes(word))) : ordered;
    show(0);
  }

  const headings = columns.map((c, i) => element('th', {class: c.style, scope: 'col'}, button(c.title, () => {
    const was = headings[i].getAttribute('aria-sort');
    const descending = was ? was === 'ascending' : c.style === 'number';
    headings.forEach(heading => heading.removeAttribute('aria-sort'));
    headings[i].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    ordered = sorted(rows, c, descending ? -1 : 1);
    refilter();
  })));
  filter.addEventListener('input', refilter);
  show(0);
  return section(title,
    element('div', {class: 'head'}, element('h2', {}, title), count, rows.length > 1 && filter),
    element('div', {class: 'card'}, element('div', {class: 'scroll'}, element('table', {}, element('thead', {}, element('tr', {}, headings)), body)), pager));
}

// The view with a filter, its timeline, its list and the chosen event.

import {go, parameter, remember, zoomTo, zoomedPeriod} from './address.js';
import {button, element, onWidth, replace} from './dom.js';
import {allOf} from './expressions.js';
import {filterBox} from './filter_box.js';
import {counted, number} from './format.js';
import {redraw} from './frame.js';
import {inspector} from './inspector.js';
import {List, fetchedRows} from './list.js';
import {Latest, ask, urlOf, wordsOf} from './server.js';
import {briefTimeline, wholePeriod} from './timeline.js';
import {zoomButtons} from './zoom.js';

const isExchange = 'event endsWith "exchange"';
const hasFailed = 'errors || error || outcome == "unanswered"';
const kinds = [
  {value: '', label: 'Exchanges', noun: 'exchange', term: isExchange},
  {value: 'failed', label: 'Failed exchanges', noun: 'failed exchange', term: allOf(isExchange, hasFailed)},
  {value: 'problems', label: 'Exchanges and events', noun: 'event', term: isExchange + ' || level > "debug" && not (event in ["api_error", "leader_error", "record"])'},
  {value: 'all', label: 'Every event', noun: 'event', term: ''},
];

const chosenKind = () => kinds.find(kind => kind.value === parameter('show')) ?? kinds[0];

function chosenSelection() {
  return {q: allOf(parameter('q'), chosenKind().term), ...zoomTo(zoomedPeriod())};
}

/**
 * Finds the event that a finding's list opens at: a cited exchange, the first failed one, or another cited event.
 * @param {string} cited is an expression
 * @param {() => boolean} isLatest
 */
async function firstTrouble(cited, isLatest) {
  const selection = chosenSelection();
  for (const term of [allOf(cited, isExchange), allOf(hasFailed, isExchange), cited]) {
    for (let done = false; !done && isLatest();) {
      /** @type {Listing} */
      const found = await ask('events', {...selection, q: allOf(selection.q, term), count: 1});
      if (found.rows.length > 0) return found.rows[0].id;
      done = found.done;
    }
  }
  return undefined;
}

/** @param {Listing} listing */
function countWords({done, matches, searched, total}) {
  const found = counted(matches, chosenKind().noun);
  if (!done) return `${found} so far; ${number(Math.floor(100 * searched / total))}% searched`;
  return matches === 0 && chosenKind().term ? `No ${chosenKind().noun} matches. Others may: choose “Every event”.` : found;
}

/** @returns {View} */
export function exchangesView() {
  /** @type {KafkaReport} */
  let report;
  /** @type {Listing | undefined} */
  let listing;
  let shownKey = '';
  const latest = new Latest();
  const filter = filterBox(q => go({q}), () => report);
  const panel = inspector();
  const list = new List(panel.update, error => filter.complain(wordsOf(error)));
  const kind = element('select', {'aria-label': 'What to list'}, kinds.map(k => element('option', {value: k.value}, k.label)));
  const save = element('a', {class: 'control', download: 'events.json', title: 'Save these events with their bodies'}, 'Save JSON');
  const copy = button('Copy command', copyCommand, {class: 'control'});
  const command = element('code', {class: 'command', hidden: ''});
  const count = element('span', {class: 'count', role: 'status'});
  const zoom = element('span', {class: 'tools'});
  const chart = element('div', {class: 'card chart'});

  async function copyCommand() {
    replace(command, listing?.command);
    command.hidden = false;
    const copied = await navigator.clipboard.writeText(listing?.command ?? '').then(() => true, () => false);
    if (copied) copy.textContent = 'Copied';
  }

  function drawChart() {
    if (!listing?.timeline || chart.clientWidth === 0) return;
    redraw(chart, report.summary.first && briefTimeline(report, listing.timeline, chart.clientWidth - 32));
  }

  /**
   * @param {Listing} next
   * @param {{last?: string, around?: number}} wanted
   * @param {boolean} isNew
   */
  function show(next, wanted, isNew) {
    const fraction = list.position % 1;
    listing = next;
    list.held = next;
    const position = list.positionOf(wanted.around ?? 0);
    if (wanted.last) list.moveTo(Infinity);
    else if (isNew) list.centre(position ?? 0);
    else list.moveTo(position === undefined ? list.position : position + fraction);
    replace(count, countWords(next));
    filter.complain(next.note ?? '');
    drawChart();
  }

  /**
   * @param {boolean} isNew
   * @param {boolean} isLive
   * @param {() => boolean} isLatest
   */
  async function search(isNew, isLive, isLatest) {
    const chosen = Number(parameter('id')) || undefined;
    const follows = isLive && !chosen && parameter('id') !== 'first' && (isNew || list.isAtEnd);
    for (let done = false, rounds = 0; !done; rounds++) {
      // While a long search goes on, the list stays where the user has put it.
      const jumps = isNew && (rounds === 0 || chosen !== undefined);
      const wanted = follows ? {last: 'true'} : {around: jumps ? chosen : list.topRow?.id};
      /** @type {Listing} */
      const next = await ask('events', {...list.selection, ...wanted, count: fetchedRows, timeline: ''});
      if (!isLatest()) return;
      show(next, wanted, jumps);
      done = next.done;
    }
    if (parameter('id') === 'first') {
      const {rows} = list.held;
      remember({id: (rows.find(row => row.event.errors) ?? rows.find(row => row.event.event === 'exchange') ?? rows.at(0))?.id});
      list.moveTo(list.position);
      await panel.update();
    }
  }

  /** @param {() => boolean} isLatest */
  async function openAtTrouble(isLatest) {
    const id = await firstTrouble(parameter('cites'), isLatest);
    if (!isLatest()) return;
    remember({id, cites: undefined});
    panel.update();
  }

  /** @type {View['update']} */
  async function update(newReport, status) {
    report = newReport;
    const selection = chosenSelection();
    const isNew = JSON.stringify(selection) !== shownKey || parameter('cites') !== '';
    const isLatest = latest.start();
    if (isNew) {
      shownKey = JSON.stringify(selection);
      list.selection = selection;
      save.href = urlOf('events.json', selection);
      copy.textContent = 'Copy command';
      command.hidden = true;
    }
    filter.show(parameter('q'));
    kind.value = chosenKind().value;
    redraw(zoom, zoomButtons(wholePeriod(report)));
    panel.update();
    try {
      // On its own first, so that a mistake is told in the user's own terms.
      if (isNew) await ask('check', {q: parameter('q')});
      if (parameter('cites')) await openAtTrouble(isLatest);
      await search(isNew, status.live, isLatest);
    } catch (error) {
      if (!isLatest()) return;
      shownKey = '';
      list.held = {matches: 0, start: 0, rows: []};
      list.moveTo(0);
      replace(count);
      filter.complain(wordsOf(error));
    }
  }

  kind.addEventListener('change', () => go({show: kind.value}));
  onWidth(chart, drawChart);
  const node = element('div', {class: 'workbench'},
    element('div', {class: 'bar'}, filter.node, kind, save, copy), command, chart,
    element('div', {class: 'head'}, count, zoom), element('div', {class: 'panes'}, list.node, panel.node));
  return {node, update};
}

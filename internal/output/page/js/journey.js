// The view of records' journeys: sent, acknowledged, fetched and committed.

import {go, parameter, zoomTo, zoomedPeriod} from './address.js';
import {badge, element, replace} from './dom.js';
import {allOf, inPackets, is, literal} from './expressions.js';
import {filterBox} from './filter_box.js';
import {counted, duration, exactTime, spaced} from './format.js';
import {exchangesLink} from './links.js';
import {Latest, ask, wordsOf} from './server.js';
import {wholePeriod} from './timeline.js';
import {zoomButtons} from './zoom.js';

const tones = new Map(Object.entries({
  sent: 'info', resent: 'violet', acknowledged: 'good', refused: 'error', unanswered: 'error', transaction_aborted: 'error',
  fetched: 'info', refetched: 'violet', committed: 'good', transaction_committed: 'good', overwritten: 'error',
}));

/** @param {JourneyStep} step */
const isAnswer = step => ['acknowledged', 'refused', 'unanswered'].includes(step.step);

/**
 * A proxy sees no packets, so there an exchange is found by its time: that of its answer, or else of its request.
 * @param {JourneyStep} step
 * @param {JourneyStep[]} steps
 */
function exchangeOf(step, steps) {
  if (step.packet) return allOf(is('conn', step.conn), inPackets([step.packet], step.file));
  const onConnection = steps.filter(other => other.conn === step.conn);
  const at = onConnection.indexOf(step);
  const answer = step.step.endsWith('sent') ? onConnection.slice(at).find(isAnswer) : undefined;
  const time = answer?.ts ?? step.ts ?? onConnection[at - 1]?.ts;
  return step.conn && time ? allOf(is('conn', step.conn), `ts >= ${literal(time)}`, `ts <= ${literal(time)}`) : '';
}

/** @param {JourneyStep} step */
function stepWords(step) {
  const broker = step.broker_id === undefined ? step.broker : 'broker ' + step.broker_id;
  const client = step.client_id ?? step.client;
  const who = step.group ? `group ${step.group} (${client})` : client;
  const parties = isAnswer(step) ? [broker] : [who, step.step.endsWith('sent') && 'to ' + broker, step.step.endsWith('fetched') && 'from ' + broker];
  return [parties.filter(Boolean).join(' '), step.error, step.step === 'acknowledged' && step.offset !== undefined && 'offset ' + step.offset,
    step.after_ms !== undefined && 'after ' + duration(step.after_ms), step.count && step.count + ' times'].filter(Boolean).join(', ');
}

/**
 * A bar covers the wait that the step ended.
 * @param {JourneyStep} step
 * @param {number} length of the journey, in milliseconds
 */
function stepBar({elapsed_ms: elapsed, after_ms: after = 0, step}, length) {
  if (elapsed === undefined) return '';
  const bar = element('i', {class: tones.get(step) ?? 'quiet'});
  bar.style.right = 100 * (1 - elapsed / length) + '%';
  bar.style.width = 100 * Math.min(after, elapsed) / length + '%';
  return bar;
}

/**
 * @param {string} text
 * @param {number} most characters
 */
const shortened = (text, most) => text.length > most ? text.slice(0, most) + '…' : text;

/** @param {Trace} trace */
function traceCard(trace) {
  const length = Math.max(...trace.steps.map(step => step.elapsed_ms ?? 0));
  const place = `${trace.topic ?? 'a topic without a name'}-${trace.partition}` + (trace.offset === undefined ? '' : ' at offset ' + trace.offset);
  const stepRow = (/** @type {JourneyStep} */ step) => {
    const name = badge(tones.get(step.step) ?? 'quiet', spaced(step.step));
    const exchange = exchangeOf(step, trace.steps);
    return element('li', {},
      element('span', {class: 'elapsed'}, step.elapsed_ms !== undefined && '+' + duration(step.elapsed_ms)),
      element('span', {}, exchange ? exchangesLink(name, exchange, {id: 'first', ...zoomTo()}) : name),
      element('span', {class: 'words'}, stepWords(step), ' ', step.duplicate && badge('warn', 'duplicate'), step.aborted && badge('warn', 'aborted')),
      element('span', {class: 'track'}, stepBar(step, length || 1)));
  };
  return element('article', {class: 'card journey'},
    element('div', {class: 'head'}, element('h2', {}, place), trace.key !== undefined && element('code', {}, 'key ' + shortened(trace.key, 80)),
      element('span', {class: 'soft'}, `${exactTime(trace.ts)}, ${duration(length)} in all`)),
    trace.value !== undefined && element('p', {class: 'soft content'}, shortened(trace.value, 300)),
    element('ol', {}, trace.steps.map(stepRow)));
}

/** @returns {View} */
export function journeyView() {
  /** @type {KafkaReport} */
  let report;
  let shownKey = '';
  const latest = new Latest();
  const filter = filterBox(expression => {
    shownKey = '';
    go({record: expression});
  }, () => report, 'Which records, such as  key == "order-17"  or  steps.step == "resent"');
  const count = element('span', {class: 'count', role: 'status'});
  const zoom = element('span', {class: 'tools'});
  const cards = element('div');

  /**
   * @param {Changes} selection
   * @param {() => boolean} isLatest
   */
  async function follow(selection, isLatest) {
    /** @type {Journeys} */
    let found = {share: 0};
    while (found.share < 1) {
      replace(count, `Following records: ${Math.floor(100 * found.share)}%`);
      found = await ask('journeys', selection);
      if (!isLatest()) return;
    }
    const traces = found.traces ?? [];
    replace(count, (found.more ? 'The first ' : '') + counted(traces.length, 'record'));
    replace(cards, found.notes?.map(note => element('p', {class: 'card note'}, note)), traces.map(traceCard));
  }

  /** @type {View['update']} */
  async function update(newReport, status) {
    report = newReport;
    const selection = {q: parameter('record'), ...zoomTo(zoomedPeriod())};
    // Live traffic is followed again when Enter is pressed, and not as it grows.
    const key = JSON.stringify([selection, status.reading]);
    if (key === shownKey) return;
    shownKey = key;
    const isLatest = latest.start();
    filter.show(parameter('record'));
    filter.complain('');
    replace(zoom, zoomedPeriod() && zoomButtons(wholePeriod(report)));
    if (!status.records) {
      replace(cards, element('p', {class: 'card note'}, 'To follow records, start kafkatap again with --records. It then shows their keys and values.'));
      return;
    }
    await follow(selection, isLatest).catch(error => {
      replace(count);
      filter.complain(wordsOf(error));
    });
  }

  return {node: element('div', {class: 'journeys'}, element('div', {class: 'bar'}, filter.node), element('div', {class: 'head'}, count, zoom), cards), update};
}

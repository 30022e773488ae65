// The view of one client against its brokers over time.

import {go, parameter, remember, zoomTo, zoomedPeriod} from './address.js';
import {conversationChart} from './conversation_chart.js';
import {badge, element, onWidth, replace} from './dom.js';
import {allOf, hostPrefix, literal, ofClient} from './expressions.js';
import {exactTime, number} from './format.js';
import {redraw} from './frame.js';
import {inspector} from './inspector.js';
import {exchangesLink} from './links.js';
import {Latest, ask, wordsOf} from './server.js';
import {wholePeriod} from './timeline.js';
import {zoomButtons} from './zoom.js';

const chosenClient = () => ({client_id: parameter('client') || undefined, host: parameter('host') || undefined});

/**
 * The start of a connection has no client id, so it is known by its host alone.
 * @param {{client_id?: string, host?: string}} client
 */
function expressionOf(client) {
  const own = allOf(ofClient(client), 'event in ["exchange", "encrypted_exchange", "zookeeper_exchange", "connection_close", "connection_failed"]');
  return client.host ? `${own} || event in ["connection_open", "connection_failed"] && client startsWith ${literal(hostPrefix(client.host))}` : own;
}

/** @param {Conversation} conversation */
function tallyOf({lanes}) {
  const marks = lanes.flatMap(lane => lane.marks);
  const count = (/** @type {(mark: Mark) => boolean | undefined} */ test) => marks.filter(test).reduce((sum, mark) => sum + mark.count, 0);
  return [
    {tone: 'info', words: 'exchanges', n: count(m => m.event === 'exchange')},
    {tone: 'error', words: 'with errors', n: count(m => m.event === 'exchange' && m.state === 'error')},
    {tone: 'warn', words: 'unanswered', n: count(m => m.state === 'unanswered')},
    {tone: 'violet', words: '▾ sent again', n: count(m => m.retry)},
    {tone: 'good', words: '○ opened', n: count(m => m.event === 'connection_open')},
    {tone: 'quiet', words: '| closed', n: count(m => m.event === 'connection_close')},
    {tone: 'error', words: '× failed to connect', n: count(m => m.event === 'connection_failed')},
  ].filter(t => t.n > 0).map(t => badge(t.tone, `${t.words}: ${number(t.n)}`));
}

/** @returns {View} */
export function conversationView() {
  /** @type {KafkaReport} */
  let report;
  /** @type {Conversation | undefined} */
  let conversation;
  const latest = new Latest();
  const panel = inspector();
  const picker = element('select', {'aria-label': 'Client'});
  const head = element('div', {class: 'head'});
  const chart = element('div', {class: 'card chart conversation'});
  const note = element('p', {class: 'soft legend', role: 'status'});

  function drawChart() {
    if (conversation && chart.clientWidth > 0) redraw(chart, conversationChart(conversation, report, chosenClient().client_id, chart.clientWidth - 32));
  }

  function drawPicker() {
    const chosen = chosenClient();
    const isChosen = (/** @type {Client} */ c) => c.client_id === chosen.client_id && c.host === (chosen.host ?? c.host);
    replace(picker, element('option', {value: ''}, 'Choose a client'),
      report.clients.map(c => element('option', {value: JSON.stringify([c.client_id ?? '', c.host ?? ''])}, `${c.client_id ?? 'no client id'} on ${c.host}`)));
    picker.selectedIndex = report.clients.findIndex(isChosen) + 1;
  }

  /** @type {View['update']} */
  async function update(newReport) {
    report = newReport;
    const isLatest = latest.start();
    if (!parameter('client') && !parameter('host') && report.clients.length > 0) {
      const [worst] = report.clients.toSorted((a, b) => b.errors + b.unanswered - a.errors - a.unanswered);
      const hurt = report.clients.find(c => c.client_id && c.client_id === report.impacts.at(0)?.client_id) ?? worst;
      remember({client: hurt.client_id, host: hurt.host});
    }
    if (document.activeElement !== picker) drawPicker();
    panel.update();
    const client = chosenClient();
    const host = client.host ?? report.clients.find(c => c.client_id === client.client_id)?.host;
    try {
      do {
        conversation = await ask('conversation', {q: expressionOf({...client, host}), ...zoomTo(zoomedPeriod())});
      } while (isLatest() && !conversation?.done);
    } catch (error) {
      replace(note, wordsOf(error));
      return;
    }
    if (!isLatest() || !conversation) return;
    redraw(head, tallyOf(conversation), exchangesLink('List them', ofClient({...client, host})), zoomButtons(wholePeriod(report)));
    replace(note, conversation.cut_at && element('b', {}, `There is too much to draw after ${exactTime(conversation.cut_at)}: zoom in on a later part. `),
      'A bar runs from a request to its response. A thin one is a long poll that found nothing. A failed attempt to connect names no client, so those of the whole host are shown.');
    drawChart();
  }

  picker.addEventListener('change', () => {
    const [client, host] = JSON.parse(picker.value || '[]');
    go({client, host, id: undefined});
  });
  onWidth(chart, drawChart);
  const node = element('div', {class: 'workbench'}, element('div', {class: 'bar'}, picker), head,
    element('div', {class: 'panes'}, element('div', {class: 'drawing'}, chart, note), panel.node));
  return {node, update};
}

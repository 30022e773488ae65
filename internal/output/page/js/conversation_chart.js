// The chart of a conversation: a lane for each connection, under its broker.

import {href, zoomedPeriod} from './address.js';
import {Chart, laneHeight} from './chart.js';
import {shape, visible} from './dom.js';
import {counted, distinctLabels, duration, exactTime, number} from './format.js';
import {drawMarks} from './strips.js';
import {wholePeriod} from './timeline.js';
import {withTip} from './tip.js';
import {makeZoomable} from './zoom.js';

const rowHeight = 26;
const styles = new Map([['ok', 'solid info'], ['idle', 'pale quiet'], ['error', 'solid error'], ['unanswered', 'waiting warn']]);

/**
 * @param {Mark} mark
 * @param {number} end of its wait
 */
function linesOf(mark, end) {
  if (mark.count > 1) return [`${number(mark.count)} times ${mark.api ?? mark.event}`, 'The first: ' + mark.msg, 'Zoom in to tell them apart'];
  return [exactTime(mark.first) + (mark.retry ? ', a retry' : ''), mark.msg, mark.state === 'unanswered' && `It waited for at least ${duration(end - mark.first)}`];
}

/**
 * @param {Chart} chart
 * @param {Mark} mark
 * @param {number} end of its wait
 * @param {number} y the middle of the lane
 */
function shapesOf(chart, mark, end, y) {
  const x = chart.x(mark.first);
  const tone = mark.state === 'ok' ? 'quiet' : 'error';
  if (mark.event === 'connection_open') return [shape('circle', {cx: x, cy: y, r: 4, class: 'opened good'})];
  if (mark.event === 'connection_close') return [shape('path', {d: `M${x},${y - 10}v20`, class: 'closed ' + tone})];
  if (mark.event === 'connection_failed') return [shape('path', {d: `M${x - 4},${y - 4}l8,8m0,-8l-8,8`, class: 'closed failed error'})];
  const height = mark.state === 'idle' ? 8 : 14;
  const bar = chart.box(mark.first, end, y - height / 2, height, styles.get(mark.state) ?? '', mark.state === 'ok' ? 1.5 : 3);
  const width = Number(bar.getAttribute('width'));
  if (width > 5) bar.setAttribute('width', String(width - 1));
  const name = mark.count === 1 && mark.state !== 'idle' && mark.api ? `${mark.api} ${duration(end - mark.first)}` : '';
  return [bar, mark.retry && shape('path', {d: `M${x - 4},${y - 13}h8l-4,6z`, class: 'solid violet retry'}),
    width > 6.5 * name.length + 8 && shape('text', {x: x + 4, y: y + 3.5, class: mark.state === 'unanswered' ? 'on-pale' : 'inside'}, name)];
}

/**
 * @param {Lane} lane
 * @param {number} now is where a connection that is still open ends
 */
function lifeOf(lane, now) {
  const from = Math.min(...lane.marks.map(mark => mark.first));
  return {from, to: lane.marks.find(mark => mark.event === 'connection_close')?.last ?? now};
}

/**
 * @param {Chart} chart
 * @param {Lane} lane
 * @param {number} y
 * @param {number} now
 */
function drawLane(chart, lane, y, now) {
  const life = lifeOf(lane, now);
  if (lane.conn) chart.add(shape('line', {x1: chart.x(life.from), x2: chart.x(life.to), y1: y, y2: y, class: 'wire'}));
  // Trouble is drawn last, so that nothing hides it.
  const layer = (/** @type {Mark} */ mark) => ['idle', 'unanswered', 'ok', 'error'].indexOf(mark.state) + 4 * Number(mark.event !== 'exchange');
  for (const mark of lane.marks.toSorted((a, b) => layer(a) - layer(b))) {
    const end = mark.state === 'unanswered' ? Math.max(life.to, mark.last) : mark.last;
    const isPlain = mark.event === 'exchange' && (mark.state === 'ok' || mark.state === 'idle');
    const link = shape('a', {href: href({id: mark.id}), 'aria-label': visible(mark.msg), tabindex: isPlain ? -1 : 0}, shapesOf(chart, mark, end, y));
    chart.add(withTip(link, () => linesOf(mark, end)));
  }
}

/**
 * A connection shares a row with those that closed before it, so a reconnect shows as a break.
 * @param {Chart} chart
 * @param {string} broker
 * @param {Lane[]} lanes
 * @param {number} now
 */
function drawBroker(chart, broker, lanes, now) {
  const connections = lanes.filter(lane => lane.conn);
  const [label] = distinctLabels([broker], 20);
  chart.add(shape('line', {x1: 0, x2: chart.width, y1: chart.y, y2: chart.y, class: 'grid'}));
  chart.y += 4;
  chart.title(label, counted(connections.length, 'connection'));
  /** @type {number[]} */
  const rowEnds = [];
  for (const lane of lanes.toSorted((a, b) => lifeOf(a, now).from - lifeOf(b, now).from)) {
    const life = lifeOf(lane, now);
    const free = rowEnds.findIndex(end => end <= life.from);
    const row = free < 0 ? rowEnds.length : free;
    rowEnds[row] = lane.conn ? life.to : Math.max(...lane.marks.map(mark => mark.last));
    drawLane(chart, lane, chart.y + (row + .6) * rowHeight, now);
  }
  chart.y += Math.max(rowEnds.length * rowHeight, 2 * laneHeight) + 6;
}

/**
 * @param {Conversation} conversation
 * @param {KafkaReport} report
 * @param {string | undefined} id the client's
 * @param {number} width
 */
export function conversationChart({lanes}, report, id, width) {
  const whole = wholePeriod(report);
  const chart = new Chart(zoomedPeriod() ?? whole, width, 'Conversation');
  const isOwn = (/** @type {Diagnosis} */ e) => id !== undefined && (e.client_id === id || e.hurt?.includes(id));
  drawMarks(chart, 'Impacts', report.impacts.filter(isOwn));
  drawMarks(chart, 'Findings', report.findings.filter(isOwn));
  const nameOf = (/** @type {Lane} */ lane) => {
    const brokerID = lane.broker_id ?? report.brokers.find(b => b.address === lane.broker || b.other_addresses?.includes(lane.broker))?.broker_id;
    return brokerID === undefined ? lane.broker : 'Broker ' + brokerID;
  };
  for (const name of [...new Set(lanes.map(nameOf))].sort(new Intl.Collator('en', {numeric: true}).compare)) {
    drawBroker(chart, name, lanes.filter(lane => nameOf(lane) === name), whole.to);
  }
  chart.axis();
  makeZoomable(chart, whole, time => [exactTime(time)]);
  return chart.svg;
}

// The strips of the timeline: impacts and findings, plots, and groups' members.

import {href} from './address.js';
import {laneHeight} from './chart.js';
import {periodOf} from './diagnosis.js';
import {fill, shape, visible} from './dom.js';
import {counted, distinctLabels, duration, exactTime, millis} from './format.js';
import {withTip} from './tip.js';

/** @import {Chart} from './chart.js' */

const mostMarks = 300;
const mostMarkRows = 6;
const letterWidth = 7;

/**
 * One that is ongoing has no end: it runs off the chart as an arrow.
 * @param {Chart} chart
 * @param {Diagnosis} e
 * @param {number} y
 */
function markShape(chart, e, y) {
  const {from, to} = periodOf(e);
  const height = laneHeight - 3;
  if (e.status !== 'ongoing') return fill(chart.box(from, to, y, height, 'solid', 6), {rx: 3});
  const neck = chart.width - height / 2;
  return shape('path', {d: `M${Math.min(chart.x(from), neck - 2)},${y}H${neck}L${chart.width},${y + height / 2}L${neck},${y + height}H${Math.min(chart.x(from), neck - 2)}z`, class: 'solid ongoing'});
}

/**
 * Packs impacts or findings into rows, each with its name beside it.
 * @param {Chart} chart
 * @param {string} title
 * @param {Diagnosis[]} all
 */
export function drawMarks(chart, title, all) {
  const marked = all.filter(e => e.first && chart.shows(periodOf(e).from, periodOf(e).to)).slice(0, mostMarks);
  if (marked.length === 0) return;
  chart.title(title);
  /** @type {number[]} */
  const rowEnds = [];
  for (const e of marked.sort((a, b) => periodOf(a).from - periodOf(b).from)) {
    const left = chart.x(periodOf(e).from);
    const right = Math.max(chart.x(periodOf(e).to), left + 6);
    const room = letterWidth * e.kind.length + 12;
    const inside = right - left > room;
    const before = !inside && right + room > chart.width;
    const freeRow = rowEnds.findIndex(end => end < (before ? left - room : left));
    const crowded = freeRow < 0 && rowEnds.length === mostMarkRows;
    const row = freeRow < 0 ? Math.min(rowEnds.length, mostMarkRows - 1) : freeRow;
    rowEnds[row] = Math.max(rowEnds[row] ?? 0, inside || before ? right + 2 : right + room);
    const y = chart.y + row * laneHeight;
    const outsideX = before ? left - 8 : right + 5;
    const name = shape('text', {x: inside ? left + 6 : outsideX, y: y + 11, class: inside ? 'inside' : 'key', 'text-anchor': before ? 'end' : 'start'}, e.kind);
    const link = shape('a', {href: href({view: undefined}, e.anchor), class: 'mark ' + e.level, 'aria-label': visible(e.msg)}, markShape(chart, e, y), !crowded && name);
    chart.add(withTip(link, () => [e.kind + (e.status === 'ongoing' ? ', ongoing' : ''), e.msg]));
  }
  chart.y += rowEnds.length * laneHeight + 8;
}

/**
 * @typedef {{name?: string, tone: string, pale?: boolean, value: (interval: Interval) => number}} Series
 * @typedef {{title: string, series: Series[], show: (value: number) => string, height: number, bars?: boolean, logarithmic?: boolean}} Plot
 * @typedef {Interval & Period} Step
 */

/**
 * @param {Chart} chart
 * @param {Step[]} steps
 * @param {Plot} plot
 */
export function drawPlot(chart, steps, {title, series, show, height, bars, logarithmic}) {
  const top = Math.max(0, ...series.flatMap(s => steps.map(s.value)));
  if (top === 0) return;
  const keys = series.filter(s => s.name).map(s => shape('tspan', {class: (s.pale ? 'key faded ' : 'key ') + s.tone}, `● ${s.name} `));
  chart.title(title, 'up to ' + show(top) + (logarithmic ? ', log' : ''), ...keys.length > 0 ? [keys] : []);
  const floor = chart.y + height;
  const scale = logarithmic ? Math.log1p : Number;
  const y = (/** @type {number} */ value) => floor - scale(value) / scale(top) * (height - 4);
  chart.add(shape('line', {x1: chart.gutter, x2: chart.width, y1: floor + .5, y2: floor + .5, class: 'grid'}));
  for (const s of series) {
    const points = steps.map(step => ({left: chart.x(step.from), right: chart.x(step.to), value: s.value(step)}));
    if (bars) {
      const d = points.filter(p => p.value > 0).map(p => `M${p.left},${floor}V${Math.min(y(p.value), floor - 1.5)}h${Math.max(p.right - p.left - 1, 2)}V${floor}z`).join('');
      chart.add(shape('path', {d, class: (s.pale ? 'pale ' : 'solid ') + s.tone}));
    } else {
      const line = points.map(p => `${(p.left + p.right) / 2},${y(p.value)}`).join(' ');
      chart.add(shape('polygon', {points: `${points[0].left},${floor} ${line} ${points[points.length - 1].right},${floor}`, class: 'area ' + s.tone}));
      chart.add(shape('polyline', {points: line, class: 'stroke ' + s.tone}));
    }
  }
  chart.y = floor + 10;
}

/**
 * @param {Chart} chart
 * @param {string} name
 * @param {Span} span
 * @param {number} y
 */
function drawSpan(chart, name, span, y) {
  const bar = chart.box(span.first, span.last, y + 2, laneHeight - 7, span.owns === 'nothing' ? 'pale quiet' : 'solid good', 2);
  fill(bar, {rx: 2, width: Math.max(Number(bar.getAttribute('width')) - 1.5, 1.5)});
  const lines = () => [name + (span.generation === undefined ? '' : ', generation ' + span.generation), `${exactTime(span.first)} to ${exactTime(span.last)}`,
    span.owns && 'Has ' + span.owns, span.left && 'Left' + (span.reason ? ': ' + span.reason : '')];
  chart.add(withTip(bar, lines));
  if (span.left && chart.shows(span.last, span.last)) {
    chart.add(withTip(shape('circle', {cx: Math.min(chart.x(span.last), chart.width - 4), cy: y + 7.5, r: 3.5, class: 'solid violet'}), lines));
  }
}

/**
 * @param {Chart} chart
 * @param {Group} group
 * @param {number} most lanes
 */
export function drawGroup(chart, group, most) {
  const lanes = (group.lanes ?? []).slice(0, most);
  const rounds = (group.rounds ?? []).filter(round => chart.shows(round.first, round.last));
  const labels = distinctLabels(lanes.map(lane => lane.name), chart.isNarrow ? 44 : 21);
  const [title] = distinctLabels(['Group ' + group.group], Math.floor((chart.width - 100) / letterWidth));
  const rowHeight = chart.isNarrow ? laneHeight + 13 : laneHeight;
  const top = chart.y + laneHeight;
  chart.text(0, chart.y + 12, title, 'label');
  chart.text(chart.width, chart.y + 12, counted(rounds.length, 'rebalance'), '', 'end');
  for (const round of rounds) {
    chart.add(withTip(chart.box(round.first, round.last, top - 2, lanes.length * rowHeight + 1, 'round', 3), () => [
      `Rebalance to generation ${round.generation ?? '?'}, ${duration(millis(round.last) - millis(round.first))}`, ...(round.reasons ?? []).slice(0, 6)]));
  }
  lanes.forEach((lane, n) => {
    const y = top + n * rowHeight;
    withTip(chart.text(chart.isNarrow ? 0 : 8, y + 11, labels[n], 'lane'), () => [lane.name]);
    for (const span of lane.spans.filter(span => chart.shows(span.first, span.last))) drawSpan(chart, lane.name, span, y + rowHeight - laneHeight);
  });
  chart.y = top + lanes.length * rowHeight + 8;
}

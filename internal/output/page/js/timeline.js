// The timeline: impacts, findings, traffic, latency, errors and members on one axis.

import {zoomedPeriod} from './address.js';
import {Chart} from './chart.js';
import {periodOf} from './diagnosis.js';
import {button, element, onWidth, replace, section} from './dom.js';
import {counted, duration, exactTime, millis, number, size} from './format.js';
import {drawGroup, drawMarks, drawPlot} from './strips.js';
import {makeZoomable, zoomButtons} from './zoom.js';

/** @import {Plot, Step} from './strips.js' */

const groupsAtFirst = 3;
const lanesAtFirst = 12;
const mostWashes = 3;

/**
 * All the time that a report covers.
 * @param {KafkaReport} report
 * @returns {Period}
 */
export function wholePeriod({summary, timeline}) {
  const start = millis(timeline.first ?? summary.first ?? 0);
  const from = Math.min(start, millis(summary.first ?? start));
  return {from, to: Math.max(start + timeline.interval_ms * timeline.intervals.length, millis(summary.last ?? from), from + 1)};
}

/**
 * Merges intervals until each has a few pixels, so that sparse traffic reads as a level.
 * @param {Timeline} timeline
 * @param {Chart} chart
 * @returns {Step[]}
 */
function stepsOf(timeline, chart) {
  if (!timeline.first) return [];
  const start = millis(timeline.first);
  const least = (chart.to - chart.from) / (chart.width - chart.gutter) * 8 / timeline.interval_ms;
  const factor = [1, 2, 3, 4, 5, 6, 10, 20].find(f => f >= least) ?? Math.ceil(least / 10) * 10;
  const steps = [];
  for (let i = 0; i < timeline.intervals.length; i += factor) {
    const merged = timeline.intervals.slice(i, i + factor);
    const sum = (/** @type {(interval: Interval) => number | undefined} */ value) => merged.reduce((total, interval) => total + (value(interval) ?? 0), 0);
    steps.push({
      from: start + i * timeline.interval_ms, to: start + (i + factor) * timeline.interval_ms,
      exchanges: sum(m => m.exchanges), bytes_written: sum(m => m.bytes_written), bytes_read: sum(m => m.bytes_read), problems: sum(m => m.problems),
      mean_ms: sum(m => (m.mean_ms ?? 0) * (m.timed ?? 0)) / (sum(m => m.timed) || 1), max_ms: Math.max(...merged.map(m => m.max_ms ?? 0)),
    });
  }
  return steps.filter(step => step.from < chart.to && step.to > chart.from);
}

/**
 * @param {number} step in milliseconds
 * @returns {Record<'exchanges' | 'records' | 'latency' | 'errors', Plot>}
 */
function plotsOf(step) {
  const rate = (count = 0) => count * 1000 / step;
  return {
    exchanges: {title: 'Exchanges', height: 40, show: n => number(n) + '/s', series: [{tone: 'quiet', value: i => rate(i.exchanges)}]},
    records: {title: 'Records', height: 56, show: n => size(n) + '/s', series: [
      {name: 'written', tone: 'info', value: i => rate(i.bytes_written)}, {name: 'read', tone: 'good', value: i => rate(i.bytes_read)}]},
    latency: {title: 'Latency', height: 56, show: duration, bars: true, logarithmic: true, series: [
      {name: 'slowest', tone: 'violet', pale: true, value: i => i.max_ms ?? 0}, {name: 'mean', tone: 'violet', value: i => i.mean_ms ?? 0}]},
    errors: {title: 'Errors', height: 36, show: n => `${number(n)} in ${duration(step)}`, bars: true, series: [{tone: 'error', value: i => i.problems ?? 0}]},
  };
}

/**
 * @param {number} time
 * @param {Step[]} steps
 * @param {Group[]} groups
 */
function describe(time, steps, groups) {
  const step = steps.find(s => s.from <= time && time <= s.to);
  const members = groups.flatMap(g => g.lanes ?? []).flatMap(lane =>
    lane.spans.filter(s => s.owns && millis(s.first) <= time && time <= millis(s.last)).map(s => `${lane.name} has ${s.owns}`));
  if (!step) return [exactTime(time), ...members.slice(0, 6)];
  return [`${exactTime(step.from)}, for ${duration(step.to - step.from)}`, counted(step.exchanges ?? 0, 'exchange'),
    `${size(step.bytes_written ?? 0)} written, ${size(step.bytes_read ?? 0)} read`,
    step.max_ms && `Latency ${duration(step.mean_ms ?? 0)} on average, ${duration(step.max_ms)} at most`, step.problems && counted(step.problems, 'error'),
    ...members.slice(0, 6)];
}

/**
 * @param {Chart} chart
 * @param {KafkaReport} report
 * @param {Step[]} steps
 * @param {Group[]} groups
 */
function finish(chart, report, steps, groups) {
  chart.axis();
  const grave = report.findings.filter(f => f.first && f.level !== 'info' && !f.caused_by && chart.shows(periodOf(f).from, periodOf(f).to));
  for (const f of grave.slice(0, mostWashes)) chart.back.append(chart.box(periodOf(f).from, periodOf(f).to, 4, Math.max(chart.y - 8, 0), 'wash ' + f.level, 6));
  makeZoomable(chart, wholePeriod(report), time => describe(time, steps, groups));
  return chart.svg;
}

/**
 * A low timeline of some exchanges, with the findings above them.
 * @param {KafkaReport} report
 * @param {Timeline} timeline
 * @param {number} width
 */
export function briefTimeline(report, timeline, width) {
  const chart = new Chart(zoomedPeriod() ?? wholePeriod(report), width, 'Timeline');
  const steps = stepsOf(timeline, chart);
  const plots = plotsOf(steps.length > 0 ? steps[0].to - steps[0].from : 1);
  drawMarks(chart, 'Findings', report.findings.filter(f => f.level !== 'info').slice(0, mostWashes));
  drawPlot(chart, steps, {...plots.exchanges, height: 28, bars: true});
  drawPlot(chart, steps, {...plots.errors, height: 26});
  return finish(chart, report, steps, []);
}

/**
 * @param {KafkaReport} report
 * @param {Timeline} timeline the report's, or a finer one of the zoomed period
 */
export function timelineSection(report, timeline) {
  if (!report.summary.first || report.summary.source === 'cluster') return '';
  const card = element('div', {class: 'card chart'});
  const groups = report.groups.filter(g => g.lanes).sort((a, b) => b.rebalances - a.rebalances);
  let generosity = 1;

  function draw() {
    const chart = new Chart(zoomedPeriod() ?? wholePeriod(report), card.clientWidth - 32, 'Timeline');
    const steps = stepsOf(timeline, chart);
    drawMarks(chart, 'Impacts', report.impacts);
    drawMarks(chart, 'Findings', report.findings);
    for (const plot of Object.values(plotsOf(steps.length > 0 ? steps[0].to - steps[0].from : 1))) drawPlot(chart, steps, plot);
    const shown = groups.slice(0, groupsAtFirst * generosity);
    const most = lanesAtFirst * generosity;
    shown.forEach(group => drawGroup(chart, group, most));
    const cut = shown.length < groups.length || shown.some(g => (g.lanes?.length ?? 0) > most);
    replace(card, finish(chart, report, steps, shown), cut && button('Show more groups and members', showMore, {class: 'more'}));
  }

  function showMore() {
    generosity *= 4;
    draw();
  }

  onWidth(card, draw);
  const legend = 'Latency leaves out Fetch, ShareFetch and JoinGroup, which wait on purpose.' + (groups.length ? ' In a group, amber is a rebalance and a dot is a member leaving.' : '');
  return section('Timeline', zoomButtons(wholePeriod(report)), card, element('p', {class: 'soft legend'}, legend));
}

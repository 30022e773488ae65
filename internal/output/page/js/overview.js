// The report: a summary, the impacts, the findings, the timeline, then one table a subject.

import {href, zoomTo, zoomedPeriod} from './address.js';
import {clientsSection, eventsSection, groupsSection, latencySection, membersSection, offsetsSection, transactionsSection, writeToReadSection} from './client_tables.js';
import {brokersSection, encryptedSection, partitionsSection, sessionsSection, topicsSection} from './cluster_tables.js';
import {sawTraffic} from './columns.js';
import {findingsSection, impactsSection} from './diagnosis.js';
import {element} from './dom.js';
import {counted, duration, exactTime, millis, number, timePart} from './format.js';
import {timelineSection} from './timeline.js';

/** @param {Summary} summary */
export function titleOf({inputs}) {
  if (!inputs) return 'Live report';
  return inputs.slice(0, 3).join(', ') + (inputs.length > 3 ? ` and ${inputs.length - 3} more` : '');
}

/**
 * @param {string[] | undefined} names
 * @param {string} noun
 */
const named = (names, noun) => names && (names.length === 1 ? `${noun} ${names[0]}` : counted(names.length, noun));

/**
 * @param {KafkaReport} report
 * @param {string} title
 */
function summaryBlock(report, title) {
  const {summary} = report;
  const about = [
    summary.first && timePart(summary.first, 0, 19) + ' UTC', summary.first && summary.source !== 'cluster' && duration(summary.duration_ms),
    named(summary.clusters, 'cluster'), summary.scope && 'only ' + summary.scope, named(summary.taps, 'tap'),
  ];
  const figures = Object.entries({
    packets: summary.packets, 'saved events': summary.source === 'saved_events' ? summary.events : 0, exchanges: sawTraffic(summary) ? summary.exchanges : 0,
    'connections in TLS': summary.encrypted_connections, brokers: report.brokers.length, topics: report.topics.length, groups: report.groups.length,
    clients: report.clients.length, 'records written': summary.records_written, 'records read': summary.records_read,
  });
  return element('div', {},
    element('div', {class: 'top'},
      element('div', {}, element('h1', {}, title), element('p', {class: 'soft'}, about.filter(Boolean).join(' · '))),
      element('div', {class: 'figures'}, figures.filter(([, n]) => n).map(([name, n]) => element('span', {}, element('b', {}, number(n)), n === 1 ? name.replace(/s\b/, '') : name)))),
    (summary.notes ?? []).map(note => element('p', {class: 'card note'}, note)));
}

/**
 * @param {Period} period
 * @param {boolean} tablesFollow
 */
function zoomNote(period, tablesFollow) {
  const rest = tablesFollow ? '' : 'The sums and the other tables still cover all the time. ';
  return element('p', {class: 'card note zoomed'}, `Zoomed to ${exactTime(period.from)} to ${exactTime(period.to)}. `, rest, element('a', {href: href(zoomTo())}, 'Show all'));
}

/**
 * @param {KafkaReport} report
 * @param {{title?: string, narrowed?: KafkaReport, cited?: Cited[]}} more narrowed is the report on the zoomed period
 */
export function overview(report, {title = titleOf(report.summary), narrowed, cited = []}) {
  const period = zoomedPeriod();
  const inPeriod = (/** @type {KafkaEvent} */ e) => !period || millis(e.ts) >= period.from && millis(e.ts) <= period.to;
  const sums = narrowed ?? {...report, events: report.events.filter(inPeriod)};
  const tables = [brokersSection, encryptedSection, topicsSection, partitionsSection, groupsSection, membersSection, offsetsSection,
    transactionsSection, sessionsSection, clientsSection, latencySection, writeToReadSection, eventsSection];
  const sections = [impactsSection(report, period), findingsSection(report, period, cited), timelineSection(report, sums.timeline), ...tables.map(table => table(sums))];
  const drawn = sections.filter(node => node instanceof HTMLElement);
  const links = drawn.map(node => element('a', {href: '#' + node.id, 'data-anchor': node.id}, node.querySelector('h2')?.textContent));
  // The address changes as tables are filtered, so a link takes it as it is then.
  links.forEach(link => link.addEventListener('click', () => link.setAttribute('href', href({}, link.dataset.anchor))));
  return {links, nodes: [summaryBlock(sums, title), period && zoomNote(period, narrowed !== undefined), ...drawn]};
}

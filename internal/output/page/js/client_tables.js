// The tables about applications: groups, transactions, clients and their requests.

import {zoomTo} from './address.js';
import {aboveZero, cluster, exact, hasSeveralTaps, latency, leadsTo, list, sawTraffic, state, topicName} from './columns.js';
import {badge} from './dom.js';
import {aboutPartition, aboutTopic, allOf, atBroker, is, ofClient} from './expressions.js';
import {clockOf, duration, millis, number, size} from './format.js';
import {conversationLink, exchangesLink, isExplorer} from './links.js';
import {column, numeric, tableSection} from './table.js';

/** @param {Group} g */
const aboutGroup = g => is('group', g.group);

/**
 * An empty list means no members only if a coordinator said so.
 * @param {Group} g
 */
const memberCount = g => g.members.length > 0 || g.state ? g.members.filter(m => !m.left).length : undefined;

/** @param {KafkaReport} report */
export const groupsSection = ({summary, groups}) => tableSection('Groups', groups, [
  cluster(summary, g => g.cluster_id), column('Group', g => g.group, 'name', leadsTo(aboutGroup)), column('Type', g => g.group_type),
  column('Assignor', g => g.protocol !== g.group_type && g.protocol), state(g => g.state), exact('Generation', g => g.generation),
  exact('Coordinator', g => g.coordinator), numeric('Members', memberCount),
  aboveZero('Rebalances', g => g.rebalances, number, leadsTo(g => allOf(aboutGroup(g), 'event == "rebalance"'), {show: 'all'})), numeric('Lag', g => g.lag),
]);

/** @param {KafkaReport} report */
export function writeToReadSection({summary, groups}) {
  const measured = groups.flatMap(g => g.write_to_read ? [{...g, latency: g.write_to_read}] : []);
  return tableSection('Write to read', measured.sort((a, b) => b.latency.p99_ms - a.latency.p99_ms), [
    cluster(summary, g => g.cluster_id), column('Group', g => g.group, 'name', leadsTo(aboutGroup)), numeric('Records', g => g.latency.records),
    latency('p50'), latency('p90'), latency('p99'), latency('max'),
  ]);
}

/** @param {KafkaReport} report */
export function membersSection({summary, groups}) {
  const clock = clockOf(summary);
  const present = groups.flatMap(parent => parent.members.map(m => ({...m, parent})));
  const former = groups.flatMap(parent => (parent.former_members ?? []).map(m => ({...m, parent})));
  return tableSection('Members', [...present, ...former], [
    cluster(summary, m => m.parent.cluster_id), column('Group', m => m.parent.group, 'name', leadsTo(m => aboutGroup(m.parent))),
    column('Client', m => m.client_id, '', leadsTo(m => is('client_id', m.client_id))), column('Instance', m => m.instance_id), column('Host', m => m.host),
    column('Member id', m => m.member_id, 'id', leadsTo(m => is('member_id', m.member_id))), state(m => (m.left || m.left_at) && 'left'),
    column('Left at', m => m.left_at && clock(m.left_at), 'id'), column('Why', m => m.reason), list('Subscription', m => m.subscription),
    list('Assignment', m => m.assignment && Object.entries(m.assignment).map(([topic, partitions]) => `${topic} [${partitions}]`)),
  ]);
}

/** @param {KafkaReport} report */
export function offsetsSection({summary, groups}) {
  const offsets = groups.flatMap(parent => parent.offsets.map(o => ({...o, parent})));
  return tableSection('Offsets', offsets.sort((a, b) => (b.lag ?? 0) - (a.lag ?? 0)), [
    cluster(summary, o => o.parent.cluster_id), column('Group', o => o.parent.group, 'name', leadsTo(o => aboutGroup(o.parent))),
    column('Topic', topicName, '', leadsTo(aboutTopic)), exact('Partition', o => o.partition, leadsTo(o => aboutPartition(o, o.partition))),
    exact('Committed', o => o.committed), exact('High watermark', o => o.high_watermark), exact('Last stable', o => o.last_stable_offset),
    numeric('Lag', o => o.lag), list('Owner', o => o.owners),
  ]);
}

/** @param {KafkaReport} report */
export const transactionsSection = ({summary, transactions}) => tableSection('Transactions', transactions, [
  cluster(summary, t => t.cluster_id), column('Transactional id', t => t.transactional_id, 'name', leadsTo(t => is('transactional_id', t.transactional_id))),
  exact('Producer id', t => t.producer_id), column('Client', t => t.client_id, '', leadsTo(t => is('client_id', t.client_id))), state(t => t.state),
  column('Open since', t => t.open_since && clockOf(summary)(t.open_since), 'id'),
  numeric('For', t => t.open_ms, duration), numeric('Timeout', t => t.timeout_ms, duration),
  list('Partitions', t => t.partitions?.map(p => `${p.topic}-${p.partition}` + (p.first_offset === undefined ? '' : ' at ' + p.first_offset))),
  sawTraffic(summary) && numeric('Commits', t => t.commits), sawTraffic(summary) && numeric('Aborts', t => t.aborts),
]);

/** @param {KafkaReport} report */
export const clientsSection = ({summary, clients}) => tableSection('Clients', clients, [
  hasSeveralTaps(summary) && column('Tap', c => c.tap), column('Client', c => c.client_id, 'name', leadsTo(ofClient)), column('Host', c => c.host),
  column('Software', c => [c.software, c.software_version].join(' ').trim()), column('Principal', c => c.principal),
  aboveZero('Connections', c => c.connections, number, (text, c) => conversationLink(text, c) || text),
  aboveZero('Requests', c => c.count, number, leadsTo(c => ofClient(c))), aboveZero('Errors', c => c.errors, number, leadsTo(c => allOf(ofClient(c), 'errors'))),
  aboveZero('Sent', c => c.request_bytes, size), aboveZero('Received', c => c.response_bytes, size), list('Writes', c => c.writes), list('Reads', c => c.reads),
]);

/** @typedef {Omit<Api, 'brokers'> & BrokerName & {where: string}} ApiRow */

/**
 * @param {Api} api
 * @returns {ApiRow[]}
 */
function apiRows(api) {
  const shares = api.brokers.map(share => ({...share, api: api.api, waits: api.waits, where: String(share.broker_id ?? share.address)}));
  return shares.length === 1 ? [{...api, ...shares[0]}] : [{...api, where: 'all'}, ...shares];
}

/** @param {KafkaReport} report */
export function latencySection({summary, apis, brokers}) {
  /** @param {ApiRow} a */
  const calls = a => {
    const broker = brokers.find(b => a.broker_id !== undefined && b.broker_id === a.broker_id && b.cluster_id === a.cluster_id) ?? a;
    return allOf(is('api', a.api), a.where !== 'all' && atBroker(broker));
  };
  /** @param {ApiRow} a */
  const errorCounts = a => Object.entries(a.error_counts ?? {}).map(([name, n]) => ({name, text: `${number(n)} ${name}`}));
  return tableSection('Latency', summary.source === 'cluster' ? [] : apis.flatMap(apiRows), [
    column('API', a => a.api, 'name', (name, a) => [exchangesLink(name, calls(a)), a.waits && ' ', a.waits && badge('quiet', 'waits on purpose')].flat(2)),
    cluster(summary, a => a.cluster_id), column('Broker', a => a.where), numeric('Requests', a => a.count, number, leadsTo(calls)),
    latency('p50'), latency('p90'), latency('p99'), latency('max'),
    aboveZero('Unanswered', a => a.unanswered, number, leadsTo(a => allOf(calls(a), 'outcome == "unanswered"'))),
    aboveZero('Errors', a => a.errors, number, leadsTo(a => allOf(calls(a), 'errors'))),
    list('Error codes', a => errorCounts(a).map(count => count.text),
      (_, a) => errorCounts(a).flatMap((count, i) => [i > 0 && ', ', exchangesLink(count.text, allOf(calls(a), is('errors', count.name)))]).flat(2)),
  ]);
}

/** @param {KafkaReport} report */
export function eventsSection({summary, events}) {
  const clock = clockOf(summary);
  const around = (/** @type {KafkaEvent} */ e) => ({show: 'problems', ...zoomTo({from: millis(e.ts) - 1000, to: millis(e.ts) + 1000})});
  return tableSection('Events', events, [
    column('Time', e => clock(e.ts, 23), 'id', (text, e) => isExplorer ? exchangesLink(text, '', around(e)) : text),
    hasSeveralTaps(summary) && column('Tap', e => e.tap), column('Level', e => e.level, '', level => badge(level, level)),
    column('Event', e => e.event, '', leadsTo(e => is('event', e.event), {show: 'all'})), column('What happened', e => e.msg, 'prose'),
  ]);
}

// The tables about the cluster: brokers, topics, partitions and ZooKeeper sessions.

import {aboveZero, cluster, exact, hasSeveralTaps, latency, leadsTo, list, sawTraffic, state, topicName} from './columns.js';
import {aboutPartition, aboutTopic, allOf, atBroker, is} from './expressions.js';
import {clockOf, duration, number, size} from './format.js';
import {column, numeric, tableSection} from './table.js';

/**
 * Says, by cluster, whether the counts of partitions on its brokers mean anything.
 * Traffic can show who leads a partition, and never who holds it.
 * @param {Topic[]} topics
 */
function knownPlacement(topics) {
  const live = topics.filter(t => !t.deleted);
  const clustersWith = (/** @type {(p: Partition) => boolean} */ test) => new Set(live.filter(t => t.partitions.some(test)).map(t => t.cluster_id));
  const withoutReplicas = clustersWith(p => p.leader !== undefined && p.replicas === undefined);
  const withReplicas = clustersWith(p => p.replicas !== undefined);
  return {leaders: clustersWith(p => p.leader !== undefined), replicas: new Set([...withReplicas].filter(id => !withoutReplicas.has(id)))};
}

/** @param {KafkaReport} report */
export function brokersSection({summary, brokers, topics}) {
  const known = knownPlacement(topics);
  const counts = (/** @type {Broker} */ b, /** @type {Set<string | undefined>} */ clusters) => b.broker_id !== undefined && clusters.has(b.cluster_id);
  return tableSection('Brokers', brokers, [
    cluster(summary, b => b.cluster_id), exact('Id', b => b.broker_id, leadsTo(atBroker)), column('Address', b => b.address, 'name', leadsTo(atBroker)),
    list('Also at', b => b.other_addresses), column('Rack', b => b.rack), column('Release', b => b.broker_release), state(b => b.state),
    column('Role', b => b.is_controller && 'controller'),
    numeric('Leads', b => counts(b, known.leaders) ? b.leader_count : undefined), numeric('Holds', b => counts(b, known.replicas) ? b.replica_count : undefined),
    sawTraffic(summary) && numeric('Requests', b => b.count, number, leadsTo(b => atBroker(b))),
    aboveZero('Errors', b => b.errors, number, leadsTo(b => allOf(atBroker(b), 'errors'))),
    aboveZero('Failed dials', b => b.failed_connections, number, leadsTo(b => allOf(atBroker(b), 'event == "connection_failed"'), {show: 'all'})),
    latency('p50'), latency('p99'),
  ]);
}

/** @param {KafkaReport} report */
export const encryptedSection = ({brokers}) => tableSection('TLS', brokers.flatMap(b => b.encrypted ? [{...b.encrypted, broker: b}] : []), [
  exact('Id', e => e.broker.broker_id), column('Without keys, at', e => e.broker.address, 'name', leadsTo(e => atBroker(e.broker))),
  numeric('Connections', e => e.connections), aboveZero('Resets', e => e.resets), numeric('Turns', e => e.turns), numeric('Sent', e => e.request_bytes, size),
  numeric('Received', e => e.response_bytes, size), latency('p50'), latency('p99'), latency('max'),
]);

/** @param {Topic[]} topics */
const idleLast = topics => topics.toSorted((a, b) => Number(Boolean(a.idle)) - Number(Boolean(b.idle)));

/** @param {KafkaReport} report */
export const topicsSection = ({summary, topics}) => tableSection('Topics', idleLast(topics), [
  cluster(summary, t => t.cluster_id), column('Topic', topicName, 'name', leadsTo(aboutTopic)), column('Id', t => t.topic_id, 'id'),
  state(t => t.deleted ? 'deleted' : t.idle && 'idle'), aboveZero('Partitions', t => t.partitions.length),
  aboveZero('Records written', t => t.records_written, number, leadsTo(t => allOf(aboutTopic(t), 'api == "Produce"'))),
  aboveZero('Bytes written', t => t.bytes_written, size),
  aboveZero('Records read', t => t.records_read, number, leadsTo(t => allOf(aboutTopic(t), 'api endsWith "Fetch" && records > 0'))),
  aboveZero('Bytes read', t => t.bytes_read, size), list('Writers', t => t.writers), list('Readers', t => t.readers),
]);

/** @param {Partition & {parent: Topic}} p */
function urgency(p) {
  if (p.state === 'offline') return 0;
  if (p.state || p.last_stable_offset !== undefined) return 1;
  return p.parent.topic?.startsWith('__') ? 3 : 2;
}

/** @param {KafkaReport} report */
export function partitionsSection({summary, topics}) {
  const all = idleLast(topics).filter(t => !t.deleted).flatMap(parent => parent.partitions.map(p => ({...p, parent})));
  return tableSection('Partitions', [0, 1, 2, 3].flatMap(rank => all.filter(p => urgency(p) === rank)), [
    cluster(summary, p => p.parent.cluster_id), column('Topic', p => topicName(p.parent), 'name', leadsTo(p => aboutTopic(p.parent))),
    exact('Partition', p => p.partition, leadsTo(p => aboutPartition(p.parent, p.partition))), exact('Leader', p => p.leader),
    exact('Epoch', p => p.leader_epoch), list('Replicas', p => p.replicas), list('In sync', p => p.isr), list('Adding', p => p.adding_replicas),
    list('Removing', p => p.removing_replicas), state(p => p.state), exact('High watermark', p => p.high_watermark),
    exact('Last stable', p => p.last_stable_offset), numeric('Leader changes', p => p.leader_changes),
    numeric('Records written', p => p.records_written), numeric('Records read', p => p.records_read),
  ]);
}

/** @param {KafkaReport} report */
export function sessionsSection({summary, zookeeper_sessions: sessions = []}) {
  const clock = clockOf(summary);
  /** @type {Column<Session>} */
  const timeout = numeric('Timeout', s => s.timeout_ms, duration);
  return tableSection('ZooKeeper sessions', sessions, [
    hasSeveralTaps(summary) && column('Tap', s => s.tap), column('Session', s => s.session_id, 'id', leadsTo(s => is('session_id', s.session_id), {show: 'problems'})),
    column('Whose', s => s.owner ?? s.role, 'name'), column('Group', s => s.group), column('Host', s => s.host), column('Server', s => s.server),
    {...timeout, text: s => (s.estimated ? 'about ' : '') + timeout.text(s)}, numeric('Longest silence', s => s.silence_ms, duration),
    column('Opened', s => s.opened && clock(s.opened), 'id'), state(s => s.state), column('Ended', s => s.ended && clock(s.ended), 'id'),
  ]);
}

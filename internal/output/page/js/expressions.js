// Filters in the language of -Y, for the things that the page shows.

import {hiddenCharacters} from './dom.js';

/** @param {string | number} value */
export function literal(value) {
  return JSON.stringify(value).replace(hiddenCharacters, c => {
    const code = c.codePointAt(0) ?? 0;
    return code > 0xffff ? '\\U' + code.toString(16).padStart(8, '0') : '\\u' + code.toString(16).padStart(4, '0');
  });
}

/** @typedef {(string | false | 0 | undefined)[]} Terms those that are not text are left out */

/** @param {string} term */
const needsBrackets = term => /\|\||\bor\b|[?;]/.test(term.replace(/"(\\.|[^"\\])*"/g, '').replace(/\([^()]*\)/g, ''));

/** @param {Terms} terms */
export function allOf(...terms) {
  const given = terms.filter(term => typeof term === 'string').filter(Boolean);
  return given.map(term => given.length > 1 && needsBrackets(term) ? `(${term})` : term).join(' && ');
}

/** @param {Terms} terms */
export const anyOf = (...terms) => terms.filter(Boolean).join(' || ');

/**
 * @param {string} field
 * @param {string | number | undefined} value
 */
export const is = (field, value) => value === undefined ? `${field} == nil` : `${field} == ${literal(value)}`;

/**
 * @param {string} field
 * @param {(string | number | undefined)[]} values
 */
export function isAmong(field, values) {
  const given = values.filter(value => value !== undefined);
  return given.length === 1 ? is(field, given[0]) : `${field} in [${given.map(literal).join(', ')}]`;
}

/**
 * A connection's first exchanges come before its broker's id is known.
 * @param {BrokerName} broker
 */
export function atBroker({broker_id: id, address, other_addresses: others = []}) {
  const byAddress = isAmong('broker', [address, ...others]);
  return id === undefined ? byAddress : anyOf(is('broker_id', id), address && `broker_id == nil && ${byAddress}`);
}

/** @param {TopicName} topic */
export const aboutTopic = topic => isAmong('topics', [topic.topic, topic.topic_id]);

/**
 * @param {TopicName} topic
 * @param {number} partition
 */
export const aboutPartition = (topic, partition) =>
  `${aboutTopic(topic)} && any(partitions, .partition == ${partition} && ${topic.topic_id ? `(${anyOf(topic.topic && is('.topic', topic.topic), is('.topic_id', topic.topic_id))})` : is('.topic', topic.topic)})`;

/** @param {string} host */
export const hostPrefix = host => host.includes(':') ? `[${host}]:` : host + ':';

/** @param {{client_id?: string, host?: string}} client */
export const ofClient = ({client_id: id, host}) => allOf((id || host) && is('client_id', id), host && `client startsWith ${literal(hostPrefix(host))}`);

/** @param {string} address as host:port */
export const hostOf = address => address.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');

/**
 * @param {number[]} packets
 * @param {string} [file]
 */
export const inPackets = (packets, file) => allOf(anyOf(isAmong('packet', packets), isAmong('request_packet', packets)), file && is('file', file));

/**
 * The traffic of those whom a finding or an impact is about.
 * @param {Diagnosis} e
 */
export function aboutDiagnosis(e) {
  const clients = [...new Set([e.client_id, ...e.hurt ?? []])].filter(Boolean);
  const people = anyOf(clients.length > 0 && isAmong('client_id', clients), e.group && is('group', e.group));
  const topics = e.topic ? [e.topic] : e.topics ?? [];
  return people || topics.length > 0 && anyOf(isAmong('topics', topics), isAmong('topic', topics)) || (e.broker || e.broker_id !== undefined) && atBroker({broker_id: e.broker_id, address: e.broker}) || '';
}

// What may come next in a filter.

import {literal} from './expressions.js';
import {ask} from './server.js';

const mostSuggestions = 12;
const operators = ['==', '!=', '>', '<', 'in', 'contains', 'startsWith', 'matches'];

/** @type {Map<string, Promise<Field[]>>} */
const fieldsByOwner = new Map();

/** @param {string} path of a field, whole or begun */
function siblingsOf(path) {
  const owner = path.slice(0, Math.max(path.lastIndexOf('.'), 0));
  const fields = fieldsByOwner.get(owner) ?? ask('fields', {path: owner});
  fieldsByOwner.set(owner, fields);
  return fields.catch(() => []);
}

/**
 * The values that a field has had in the report.
 * @param {string} path
 * @param {KafkaReport} report
 */
function seenValues(path, report) {
  /** @type {Record<string, (() => (string | number | undefined)[]) | undefined>} */
  const sources = {
    client_id: () => report.clients.map(c => c.client_id), principal: () => report.clients.map(c => c.principal), group: () => report.groups.map(g => g.group),
    topic: () => report.topics.map(t => t.topic), topics: () => report.topics.map(t => t.topic), broker: () => report.brokers.map(b => b.address),
    broker_id: () => report.brokers.map(b => b.broker_id), transactional_id: () => report.transactions.map(t => t.transactional_id),
    api: () => report.apis.map(a => a.api), errors: () => report.apis.flatMap(a => Object.keys(a.error_counts ?? {})),
  };
  return (Object.hasOwn(sources, path) && sources[path]?.() || []).filter(value => value !== undefined);
}

/**
 * @param {string[]} words
 * @param {string} typed
 */
function fitting(words, typed) {
  const bare = (/** @type {string} */ word) => word.replace(/^"/, '').toLowerCase();
  const all = [...new Set(words)].filter(word => word !== typed && bare(word).includes(bare(typed)));
  const begins = (/** @type {string} */ word) => Number(bare(word).startsWith(bare(typed)));
  return {typed, words: all.sort((a, b) => begins(b) - begins(a)).slice(0, mostSuggestions)};
}

/**
 * @param {string} before the cursor
 * @param {KafkaReport} report
 * @returns {Promise<{typed: string, words: string[]}>} each word would replace what was typed
 */
export async function suggestions(before, report) {
  const value = /([\w.]+)\s*[=!]=\s*("[^"]*|\w*)$/.exec(before);
  if (value) {
    const field = (await siblingsOf(value[1])).find(f => f.path === value[1]);
    return fitting([...seenValues(value[1], report), ...field?.values ?? []].map(literal), value[2]);
  }
  const name = /(?:^|&&|\|\||[(!]|\b(?:and|or|not)\s|"\s+in\s)\s*([a-z_][\w.]*)?$/i.exec(before);
  if (name) {
    const typed = name[1] ?? '';
    const paths = (await siblingsOf(typed)).map(f => f.path);
    return fitting(typed === '' ? ['api', 'client_id', 'topics', 'group', 'errors', 'latency_ms', 'broker_id', 'outcome', 'request.', 'response.'] : paths, typed);
  }
  return fitting(/(?:^|&&|\|\||\()\s*[a-z_][\w.]*\s+$/i.test(before) ? operators : [], '');
}

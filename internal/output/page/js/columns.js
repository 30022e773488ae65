// The kinds of column that several tables have.

import {badge} from './dom.js';
import {duration, number, spaced} from './format.js';
import {exchangesLink} from './links.js';
import {column, numeric} from './table.js';

const stateTones = new Map(Object.entries({
  answering: 'good', stable: 'good', unreachable: 'error', gone: 'error', fenced: 'error', offline: 'error', expired: 'error',
  disconnected: 'warn', 'shutting down': 'warn', 'under replicated': 'warn', reassigning: 'info', open: 'info',
}));

/**
 * @template T
 * @param {(row: T) => string | false | undefined} value
 */
export const state = value => column('State', (/** @type {T} */ row) => spaced(value(row) || ''), '', word => badge(stateTones.get(word.toLowerCase()) ?? 'quiet', word));

/**
 * @template T
 * @param {Summary} summary
 * @param {(row: T) => string | undefined} value
 */
export const cluster = (summary, value) => (summary.clusters?.length ?? 0) > 1 && column('Cluster', value, 'id');

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => (string | number)[] | undefined} value
 * @param {Column<T>['draw']} [draw]
 */
export const list = (title, value, draw) => column(title, (/** @type {T} */ row) => value(row)?.join(', '), '', draw);

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => number | undefined} value
 * @param {Column<T>['draw']} [draw]
 */
export const exact = (title, value, draw) => numeric(title, value, String, draw);

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => number | undefined} value
 * @param {(value: number) => string} show
 * @param {Column<T>['draw']} [draw]
 */
export const aboveZero = (title, value, show = number, draw = undefined) => numeric(title, (/** @type {T} */ row) => value(row) || undefined, show, draw);

/**
 * @param {'p50' | 'p90' | 'p99' | 'max'} name
 * @returns {Column<{latency?: Latency}>}
 */
export const latency = name => numeric(name, row => row.latency?.[`${name}_ms`], duration);

/**
 * Draws a cell as a link to its exchanges.
 * @template T
 * @param {(row: T) => string} expression
 * @param {Changes} [changes]
 * @returns {Column<T>['draw']}
 */
export const leadsTo = (expression, changes) => (text, row) => exchangesLink(text, expression(row), changes);

/** @param {TopicName} t */
export const topicName = t => t.topic ?? t.topic_id;

/** @param {Summary} summary */
export const sawTraffic = summary => summary.source !== 'cluster' && summary.exchanges > 0;

/** @param {{taps?: string[]}} subject */
export const hasSeveralTaps = ({taps = []}) => taps.length > 1;

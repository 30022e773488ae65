// One line of the list. Each value in it is a filter.

import {element, visible} from './dom.js';
import {is} from './expressions.js';
import {duration, exactTime, number, spaced} from './format.js';
import {narrowingHint} from './links.js';

const titles = {time: 'Time (UTC)', client: 'Client', broker: 'Broker', api: 'API', about: 'About', records: 'Records', latency: 'Latency', result: 'Result'};

export const headingRow = () => element('div', {class: 'row heading', role: 'row'},
  Object.entries(titles).map(([name, title]) => element('span', {class: name, role: 'columnheader'}, title)));

/**
 * @param {string | number} text
 * @param {string} term
 */
const value = (text, term, style = '') => element('span', {class: 'value ' + style, 'data-term': term, title: `${visible(text)}\n${narrowingHint}`}, text);

/**
 * @param {string} name
 * @param {Content[]} content
 */
const cell = (name, ...content) => element('span', {class: name, role: 'gridcell'}, ...content);

/**
 * The first of some fields that an event has.
 * @param {KafkaEvent} e
 * @param {('api' | 'op' | 'event' | 'path' | 'group' | 'client_id' | 'owner' | 'client' | 'broker_id' | 'broker' | 'server')[]} names
 */
function firstOf(e, ...names) {
  const name = names.find(field => e[field] !== undefined);
  return name && value(e[name] ?? '', is(name, e[name]));
}

/** @param {KafkaEvent} e */
function exchangeCells(e) {
  const outcome = e.outcome ?? 'answered';
  return [
    cell('api', firstOf(e, 'api', 'op', 'event'),
      e.api_version !== undefined && value('v' + e.api_version, `${is('api', e.api)} && ${is('api_version', e.api_version)}`, 'soft')),
    cell('about', firstOf(e, 'path', 'group'), e.topics?.map(topic => value(topic, is('topics', topic)))),
    cell('records', e.records !== undefined && value(number(e.records), e.records > 0 ? `records >= ${e.records}` : 'records == 0')),
    cell('latency', e.latency_ms !== undefined && value(duration(e.latency_ms), `latency_ms >= ${e.latency_ms}`)),
    cell('result', e.errors?.map(error => value(error, is('errors', error), 'bad')),
      e.error && e.server && value(e.error, is('error', e.error), e.routine ? 'soft' : 'bad'),
      e.trigger && value(e.trigger, is('trigger', e.trigger), 'soft'),
      outcome !== 'answered' && value(spaced(outcome), is('outcome', outcome), outcome === 'unanswered' ? 'bad' : 'soft')),
  ];
}

/**
 * @param {Row | undefined} row is undefined while it is being fetched
 * @param {boolean} isSelected
 */
export function drawRow(row, isSelected) {
  if (!row) return element('div', {class: 'row', role: 'row'}, cell('time', '…'));
  const e = row.event;
  const isTroubled = e.errors !== undefined || e.outcome === 'unanswered';
  const isExchange = e.event.endsWith('exchange');
  return element('div', {class: `row ${isTroubled ? 'error' : e.level}`, role: 'row', 'data-id': row.id, 'aria-selected': String(isSelected)},
    cell('time', exactTime(e.ts)),
    cell('client', firstOf(e, 'client_id', 'owner', 'client')),
    cell('broker', firstOf(e, 'broker_id', 'broker', 'server')),
    isExchange ? exchangeCells(e) : [cell('api', value(e.event, is('event', e.event), 'kind')), element('span', {class: 'words', role: 'gridcell', title: visible(e.msg)}, e.msg)]);
}

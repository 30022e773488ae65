// One event. An exchange has its request and its response, as trees beside their bytes.

import {href, parameter, zoomTo} from './address.js';
import {badge, button, element} from './dom.js';
import {allOf, hostOf, is} from './expressions.js';
import {duration, size, spaced, timePart} from './format.js';
import {hexView} from './hex.js';
import {conversationLink, exchangesLink, isExplorer} from './links.js';
import {treeView} from './tree.js';

/** The header's fields that a filter knows by the same name. */
const headerFields = ['api_key', 'api_version', 'correlation_id', 'client_id', 'xid', 'zxid'];

/**
 * @param {'request' | 'response'} side
 * @param {Message} message
 * @param {number} [packet]
 */
function messageBlock(side, message, packet) {
  const header = {...message.header, children: message.header.children?.map(field => headerFields.includes(field.name ?? '') ? field : {...field, kind: 'plain'})};
  const fields = (message.body?.children ?? []).map(tree => ({tree, path: `${side}.${tree.name}`}));
  const hex = hexView(message, offset => tree.reveal(offset));
  const tree = treeView([{tree: header, path: ''}, ...fields], field => hex.light(field.from ?? 0, field.to ?? 0));
  if (!message.body) tree.node.append(element('p', {class: 'soft'}, 'The body is not whole or does not decode. Its bytes are hidden, since they could hold a secret.'));
  return element('div', {class: 'message ' + side},
    element('h3', {}, side === 'request' ? 'Request' : 'Response', element('span', {class: 'soft'}, size(message.size) + (packet ? `, packet ${packet}` : ''))),
    element('div', {class: 'beside'}, tree.node, hex.node));
}

/**
 * A write that was refused has no offset, so its key tells it from its neighbours.
 * @param {Detail} detail
 * @param {string} sameExchange
 */
function journeyLink({event: e, fields, consequences = []}, sameExchange) {
  const field = (/** @type {string} */ name) => fields.children?.find(child => child.name === name)?.value;
  const own = field('offset') === undefined ? is('key', field('key')) : `partition == ${field('partition')} && offset == ${field('offset')}`;
  const link = (/** @type {string} */ label, /** @type {string} */ record) => element('a', {href: href({view: 'journeys', record, ...zoomTo()})}, label);
  if (e.event === 'record') return link('Its journey', allOf(sameExchange, own));
  return consequences.some(c => c.event.event === 'record') && link('Its records’ journeys', sameExchange);
}

/** @param {Detail} detail */
function leadsOf(detail) {
  const e = detail.event;
  const sameExchange = allOf(is('conn', e.conn), e.xid === undefined ? is('correlation_id', e.correlation_id) : is('xid', e.xid));
  const isDrawnFromExchange = !e.event.endsWith('exchange') && e.conn !== undefined && (e.correlation_id ?? e.xid) !== undefined;
  return element('p', {class: 'leads'},
    isDrawnFromExchange && exchangesLink('Its exchange', sameExchange, {id: 'first', ...zoomTo()}),
    e.conn !== undefined && exchangesLink('Its connection', is('conn', e.conn), {show: 'all', id: parameter('id')}),
    e.client && conversationLink('Its client’s conversation', {client_id: e.client_id, host: hostOf(e.client)}),
    journeyLink(detail, sameExchange));
}

/** @param {Detail} detail */
function consequencesBlock({consequences = [], more_consequences: more}) {
  const line = (/** @type {Row} */ {id, event: e}) => element('li', {},
    badge(e.level, e.event), ' ', isExplorer ? element('a', {href: href({id})}, e.msg) : e.msg);
  return consequences.length > 0 && [element('h3', {}, 'Drawn from it'), element('ul', {class: 'consequences'}, consequences.map(line), more && element('li', {}, '…'))];
}

/**
 * @param {Detail} detail
 * @param {() => void} close
 */
export function detailPanel(detail, close) {
  const e = detail.event;
  const hasFrames = Boolean(detail.request ?? detail.response);
  const fields = treeView((detail.fields.children ?? []).map(tree => ({tree, path: tree.name ?? ''})));
  const name = e.event === 'exchange' && e.api ? `${e.api} v${e.api_version}` : e.event === 'zookeeper_exchange' && e.op || e.event;
  return element('div', {class: 'detail'},
    element('div', {class: 'head'}, element('h2', {}, name),
      e.latency_ms !== undefined && badge('quiet', duration(e.latency_ms)),
      e.outcome && e.outcome !== 'answered' && badge(e.outcome === 'unanswered' ? 'error' : 'quiet', spaced(e.outcome)),
      element('span', {class: 'soft'}, timePart(e.ts, 0, 23)), button('×', close, {class: 'close', 'aria-label': 'Close'})),
    element('p', {class: 'msg'}, e.msg),
    Object.entries(detail.meanings ?? {}).map(([error, meaning]) => element('p', {class: 'explained'}, badge('error', error), ' ', meaning)),
    isExplorer && leadsOf(detail),
    detail.request && messageBlock('request', detail.request, e.request_packet),
    detail.response && messageBlock('response', detail.response, e.packet),
    consequencesBlock(detail),
    element('details', {class: 'fields', open: hasFrames ? undefined : ''}, element('summary', {}, element('h3', {}, 'Fields of the event')), fields.node));
}

// Links from a report to its exchanges. A saved page has no list of them.

import {go, href, parameter} from './address.js';
import {element} from './dom.js';
import {allOf} from './expressions.js';

export const isExplorer = document.getElementById('report') === null;

/**
 * @param {Content} label
 * @param {string} expression
 * @param {Changes} changes
 */
export function exchangesLink(label, expression, changes = {}) {
  const target = {view: 'exchanges', q: expression, show: undefined, id: undefined, ...changes};
  return isExplorer ? element('a', {href: href(target)}, label) : label;
}

/**
 * @param {Content} label
 * @param {{client_id?: string, host?: string}} client
 * @param {Changes} changes
 */
export function conversationLink(label, client, changes = {}) {
  return isExplorer && element('a', {href: href({view: 'conversation', client: client.client_id, host: client.host, id: undefined, ...changes})}, label);
}

export const narrowingHint = 'Click to filter by this, or shift-click to hide it';

/**
 * Adds a condition to the filter.
 * @param {string} term
 * @param {MouseEvent} click
 * @param {Changes} changes
 */
export function narrowBy(term, click, changes = {}) {
  const wanted = click.shiftKey ? `not (${term})` : term;
  const present = parameter('view') === 'exchanges' ? parameter('q') : '';
  go({view: 'exchanges', q: present.split(' && ').includes(wanted) ? present : allOf(present, wanted), ...changes});
}

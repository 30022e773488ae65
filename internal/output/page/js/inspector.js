// The panel with the event that the address names.

import {go, parameter} from './address.js';
import {detailPanel} from './detail.js';
import {element, replace} from './dom.js';
import {Latest, ask, wordsOf} from './server.js';

export function inspector() {
  const node = element('aside', {class: 'card inspector', hidden: ''});
  const latest = new Latest();
  let shown = '';

  async function update() {
    const id = /^\d+$/.test(parameter('id')) ? parameter('id') : '';
    if (id === shown) return;
    shown = id;
    const isLatest = latest.start();
    node.hidden = id === '';
    if (id === '') return;
    const content = await ask('events/' + id).then(
      detail => detailPanel(/** @type {Detail} */ (detail), () => go({id: undefined})),
      error => element('p', {class: 'problem'}, wordsOf(error)));
    if (!isLatest()) return;
    replace(node, content);
    node.scrollTop = 0;
    // On a narrow screen it is below the list.
    if (node.getBoundingClientRect().top > innerHeight - 100) node.scrollIntoView();
  }

  return {node, update};
}

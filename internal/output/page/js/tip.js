// The one tooltip.

import {element, part, replace} from './dom.js';

/** @typedef {(string | false | 0 | undefined)[]} Lines */

const tip = part('tip');

/**
 * @param {{clientX: number, clientY: number}} near
 * @param {Lines} lines
 */
export function showTip(near, lines) {
  replace(tip, lines.filter(Boolean).map(line => element('p', {}, line)));
  tip.hidden = false;
  tip.style.left = Math.max(4, Math.min(near.clientX + 14, innerWidth - tip.offsetWidth - 20)) + 'px';
  tip.style.top = Math.max(4, Math.min(near.clientY + 14, innerHeight - tip.offsetHeight - 4)) + 'px';
}

export function hideTip() {
  tip.hidden = true;
}

/**
 * Shows lines for a mouse over the node, a finger on it, or the keyboard's focus.
 * @template {SVGElement} E
 * @param {E} node
 * @param {() => Lines} lines
 */
export function withTip(node, lines) {
  node.classList.add('tipped');
  node.addEventListener('pointermove', event => showTip(event, lines()));
  node.addEventListener('pointerdown', event => showTip(event, lines()));
  node.addEventListener('pointerleave', event => event.pointerType === 'mouse' && hideTip());
  node.addEventListener('focus', () => {
    const bounds = node.getBoundingClientRect();
    showTip({clientX: bounds.left, clientY: bounds.bottom}, lines());
  });
  node.addEventListener('blur', hideTip);
  return node;
}

addEventListener('hashchange', hideTip);
addEventListener('scroll', hideTip, {passive: true});

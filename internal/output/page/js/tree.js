// A tree of fields. A branch is drawn when it is first opened.

import {button, element} from './dom.js';
import {literal} from './expressions.js';
import {counted, number} from './format.js';
import {isExplorer, narrowBy, narrowingHint} from './links.js';

/** About this many lines are open at first. */
const linesAtFirst = 60;
const itemsAtOnce = 100;

/**
 * @param {Tree} tree
 * @returns {boolean}
 */
const holdsError = tree => Boolean(tree.meaning) || (tree.children ?? []).some(holdsError);

/** @param {Tree} tree */
const isBranch = tree => tree.kind === 'object' || tree.kind === 'array';

/**
 * What a closed branch shows of itself.
 * @param {Tree} tree
 */
function preview({kind, children = [], left_out: leftOut = 0}) {
  if (kind === 'array' && children.every(child => !isBranch(child))) return `[${children.slice(0, 8).map(child => child.value).join(', ')}${children.length > 8 ? ', …' : ''}]`;
  if (kind === 'array') return counted(children.length + leftOut, 'item');
  return children.filter(child => !isBranch(child) && child.value).slice(0, 2).map(child => `${child.name} ${child.name === 'topic_id' && child.note || child.value}`).join(', ');
}

/**
 * @param {Tree} tree
 * @param {string} path as a filter names it, or '' if none can
 */
function valueOf(tree, path) {
  const text = tree.kind === 'text' ? tree.value || '""' : tree.value ?? 'null';
  if (!isExplorer || !path || tree.kind === 'null' || tree.kind === 'plain') return element('span', {class: 'value ' + tree.kind}, text);
  const term = `${path} == ${tree.kind === 'text' ? literal(tree.value ?? '') : tree.value}`;
  return button(text, click => narrowBy(term, click), {class: 'value ' + tree.kind, title: narrowingHint});
}

/**
 * @param {string} path
 * @param {string} [name]
 */
const pathTo = (path, name) => name === undefined ? path : /^[a-z_]\w*$/i.test(name) ? [path, name].filter(Boolean).join('.') : `${path}[${literal(name)}]`;

/**
 * @param {{tree: Tree, path: string}[]} roots
 * @param {(tree: Tree) => void} onPoint is told of the field under the pointer or the focus
 */
export function treeView(roots, onPoint = () => {}) {
  const node = element('div', {class: 'tree'});
  /** @type {Map<Tree, {line: HTMLElement, open: (child?: Tree) => void}>} */
  const drawn = new Map();
  let room = linesAtFirst;

  /** @param {Tree} tree */
  function point(tree) {
    node.querySelector('.lit')?.classList.remove('lit');
    drawn.get(tree)?.line.classList.add('lit');
    onPoint(tree);
  }

  /**
   * @param {Tree} tree
   * @param {string} label
   * @param {string} path
   * @returns {HTMLElement}
   */
  function draw(tree, label, path) {
    const name = element('span', {class: 'name'}, label);
    const children = tree.children ?? [];
    const line = children.length > 0 ? element('summary', {}, name, element('span', {class: 'preview'}, preview(tree)))
      : element('div', {class: 'leaf', tabindex: isExplorer ? undefined : 0}, name, isBranch(tree) ? element('span', {class: 'soft'}, 'empty') : valueOf(tree, path),
        tree.note && element('span', {class: tree.meaning ? 'error-name' : 'soft'}, tree.note), tree.meaning && element('p', {class: 'meaning'}, tree.meaning));
    line.addEventListener('pointerenter', () => point(tree));
    line.addEventListener('focusin', () => point(tree));
    drawn.set(tree, {line, open: () => {}});
    room--;
    return children.length > 0 ? drawBranch(tree, line, path) : line;
  }

  /**
   * @param {Tree} tree
   * @param {HTMLElement} line
   * @param {string} path
   */
  function drawBranch(tree, line, path) {
    const children = tree.children ?? [];
    const more = button('', () => drawUpTo(count + itemsAtOnce), {class: 'more', hidden: ''});
    const leftOut = tree.left_out ? element('p', {class: 'soft'}, `${number(tree.left_out)} more are not shown; read -V prints them all.`) : '';
    const branch = element('details', {}, line, more, leftOut);
    let count = 0;

    /** @param {number} wanted */
    function drawUpTo(wanted) {
      for (; count < Math.min(wanted, children.length); count++) {
        const child = children[count];
        more.before(draw(child, child.name ?? String(count), path === '' && child.name === undefined ? '' : pathTo(path, child.name)));
      }
      more.textContent = `Show more of the other ${number(children.length - count)}`;
      more.hidden = count === children.length;
    }

    /** @param {Tree} [child] must be drawn */
    function open(child) {
      branch.open = true;
      drawUpTo(Math.max(itemsAtOnce, child ? children.indexOf(child) + 1 : 0));
    }

    drawn.set(tree, {line, open});
    branch.addEventListener('toggle', () => branch.open && open());
    const isPlainList = tree.kind === 'array' && !children.some(isBranch);
    if (!isPlainList && tree.name !== 'header' && (room > children.length || holdsError(tree) && room > -1000)) open();
    return branch;
  }

  /**
   * Shows the smallest field that holds a byte.
   * @param {number} offset
   */
  function reveal(offset) {
    const holds = (/** @type {Tree} */ tree) => (tree.from ?? 0) <= offset && offset < (tree.to ?? 0);
    let found = roots.map(root => root.tree).find(holds);
    for (let child = found?.children?.find(holds); found && child; child = child.children?.find(holds)) {
      drawn.get(found)?.open(child);
      found = child;
    }
    if (!found) return;
    point(found);
    drawn.get(found)?.line.scrollIntoView({block: 'nearest'});
  }

  node.append(...roots.map(({tree, path}) => draw(tree, tree.name ?? '', path)));
  return {node, reveal};
}

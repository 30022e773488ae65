// What both pages do around their content.

import {part, replace} from './dom.js';

export function enableThemeSwitch() {
  part('theme').addEventListener('click', () => {
    const {dataset} = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    dataset.theme = isDark ? 'light' : 'dark';
  });
}

/**
 * Replaces a node's content, but keeps the keyboard's focus and the timeline's place on the screen.
 * @param {HTMLElement} node
 * @param {Content[]} content
 */
export async function redraw(node, ...content) {
  const focus = node.contains(document.activeElement) && document.activeElement?.getAttribute('data-focus');
  const timelineTop = () => node.querySelector('#timeline')?.getBoundingClientRect().top;
  const before = timelineTop();
  const scrolled = scrollY;
  replace(node, ...content);
  // Charts draw themselves once they have a width.
  await Promise.resolve();
  const after = timelineTop();
  if (before !== undefined && after !== undefined) scrollTo(scrollX, scrolled > 0 || before < innerHeight ? scrollY + after - before : 0);
  const again = focus && node.querySelector(`[data-focus="${focus}"]`);
  if (again instanceof HTMLElement || again instanceof SVGElement) again.focus({preventScroll: true});
}

// Elements. Text from the wire becomes text nodes, never markup.

/** The characters that would hide or reorder text. */
export const hiddenCharacters = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** @param {string | number} text */
export const visible = text => String(text).replace(hiddenCharacters, c => '\\u' + (c.codePointAt(0) ?? 0).toString(16).padStart(4, '0'));

/**
 * @template {Element} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, String(value));
  }
  for (const child of children.flat(2)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(visible(child));
  }
  return node;
}

/**
 * @param {Element} node
 * @param {Content[]} children
 */
export function replace(node, ...children) {
  node.replaceChildren();
  fill(node, {}, ...children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, ...children);

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
export const shape = (tag, attributes = {}, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, ...children);

/**
 * @param {string} tone
 * @param {string} text
 */
export const badge = (tone, text) => element('span', {class: 'badge ' + tone}, text);

/**
 * @param {Content} label
 * @param {(event: MouseEvent) => void} onClick
 * @param {Attributes} attributes
 */
export function button(label, onClick, attributes = {}) {
  const node = element('button', {type: 'button', ...attributes}, label);
  node.addEventListener('click', onClick);
  return node;
}

/** @param {string} id of an element in page.html */
export const part = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} title
 * @param {Content} beside the title
 * @param {Content[]} children
 */
export const section = (title, beside, ...children) =>
  element('section', {id: title.toLowerCase().replaceAll(' ', '-')}, element('div', {class: 'head'}, element('h2', {}, title), beside), ...children);

/**
 * Calls draw once the node has a width, and whenever that changes.
 * @param {HTMLElement} node
 * @param {() => void} draw
 */
export function onWidth(node, draw) {
  let width = 0;
  const redraw = () => {
    if (node.clientWidth === 0 || node.clientWidth === width) return;
    width = node.clientWidth;
    draw();
  };
  // An observer must not change the size that it is being told of.
  new ResizeObserver(() => setTimeout(redraw)).observe(node);
  queueMicrotask(redraw);
}

// The box for a filter, with completion and its mistakes shown in place.

import {suggestions} from './completion.js';
import {element, fill, replace} from './dom.js';
import {Latest} from './server.js';

/**
 * @param {(expression: string) => void} onEnter
 * @param {() => KafkaReport} report
 */
export function filterBox(onEnter, report, placeholder = 'Filter, such as  api == "Produce" && latency_ms > 100') {
  const input = element('input', {
    type: 'text', role: 'combobox', 'aria-label': 'Filter', 'aria-controls': 'suggestions', 'aria-expanded': 'false', 'aria-autocomplete': 'list',
    spellcheck: 'false', autocomplete: 'off', autocapitalize: 'off', placeholder,
  });
  const menu = element('ul', {id: 'suggestions', class: 'card', role: 'listbox', hidden: ''});
  const problem = element('p', {class: 'problem', role: 'alert'});
  const latest = new Latest();
  let offered = {typed: '', words: /** @type {string[]} */ ([])};
  let chosen = -1;
  let shown = '';

  function drawMenu() {
    replace(menu, offered.words.map((word, i) => {
      const item = element('li', {id: 'suggestion-' + i, role: 'option', 'aria-selected': String(i === chosen)}, word);
      item.addEventListener('pointerdown', event => {
        event.preventDefault();
        accept(word);
      });
      return item;
    }));
    menu.hidden = offered.words.length === 0;
    fill(input, {'aria-expanded': String(!menu.hidden), 'aria-activedescendant': chosen < 0 ? '' : 'suggestion-' + chosen});
  }

  /** @param {typeof offered} next */
  function offer(next) {
    offered = next;
    chosen = -1;
    drawMenu();
  }

  function closeMenu() {
    latest.start();
    offer({typed: '', words: []});
  }

  async function suggest() {
    const isLatest = latest.start();
    const found = await suggestions(input.value.slice(0, input.selectionStart ?? 0), report());
    if (isLatest()) offer(found);
  }

  /** @param {string} word */
  function accept(word) {
    const cursor = input.selectionStart ?? 0;
    const closingQuote = Number(offered.typed.startsWith('"') && input.value[cursor] === '"');
    const isOwner = /^(request|response)\b/.test(word);
    input.setRangeText(word + (isOwner ? '' : ' '), cursor - offered.typed.length, cursor + closingQuote, 'end');
    suggest();
  }

  input.addEventListener('input', suggest);
  input.addEventListener('click', suggest);
  input.addEventListener('blur', closeMenu);
  input.addEventListener('keydown', event => {
    const {words} = offered;
    if (words.length > 0 && (event.key === 'ArrowDown' || event.key === 'ArrowUp')) {
      chosen = event.key === 'ArrowDown' ? (chosen + 1) % words.length : (Math.max(chosen, 0) + words.length - 1) % words.length;
      drawMenu();
    } else if (words.length > 0 && (event.key === 'Tab' && !event.shiftKey && offered.typed !== '' || event.key === 'Enter' && chosen >= 0)) {
      accept(words[Math.max(chosen, 0)]);
    } else if (event.key === 'Enter') {
      closeMenu();
      onEnter(input.value.trim());
    } else if (event.key === 'Escape') {
      closeMenu();
    } else {
      return;
    }
    event.preventDefault();
  });

  return {
    node: element('div', {class: 'filter'}, input, menu, problem),

    /**
     * Leaves alone what is being typed, unless the filter has changed.
     * @param {string} expression
     */
    show(expression) {
      if (expression !== shown) input.value = expression;
      shown = expression;
    },

    /** @param {string} words which may say "at character N" */
    complain(words) {
      if (words === problem.textContent) return;
      replace(problem, words);
      fill(input, {'aria-invalid': String(words !== '')});
      const at = Number(/at character (\d+)/.exec(words)?.[1]);
      if (at > 0 && document.activeElement === input) input.setSelectionRange(at - 1, at);
    },
  };
}

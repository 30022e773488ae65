// The view lives in the address, as #anchor&name=value&name=value.

const parameters = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} name */
export const parameter = name => parameters().get(name) ?? '';

/** The id of the element to scroll to, or ''. */
export const anchor = () => /^#([\w-]+)(&|$)/.exec(location.hash)?.[1] ?? '';

/**
 * The present address with some changes.
 * @param {Changes} changes
 */
export function href(changes, toAnchor = '') {
  const all = parameters();
  all.delete(anchor());
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined || value === '') all.delete(name);
    else all.set(name, String(value));
  }
  return '#' + [toAnchor, all.toString()].filter(Boolean).join('&');
}

/**
 * Changes the view, as a step that Back undoes.
 * @param {Changes} changes
 */
export function go(changes) {
  history.pushState(null, '', href(changes));
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/**
 * Notes what the view already shows.
 * @param {Changes} changes
 */
export function remember(changes) {
  history.replaceState(null, '', href(changes));
}

/** @returns {Period | undefined} */
export function zoomedPeriod() {
  const latest = 9e12;
  const from = Number.parseInt(parameter('from'));
  const to = Number.parseInt(parameter('to'));
  return from >= 0 && from < to && to < latest ? {from, to} : undefined;
}

/**
 * @param {Period} [period] undefined shows all the time
 * @returns {Changes}
 */
export const zoomTo = period => ({from: period && Math.floor(period.from), to: period && Math.max(Math.ceil(period.to), Math.floor(period.from) + 1)});

export function scrollToAnchor() {
  document.querySelector('.target')?.classList.remove('target');
  const target = document.getElementById(anchor());
  target?.closest('details')?.setAttribute('open', '');
  target?.classList.add('target');
  target?.scrollIntoView();
}

// Questions to the explorer's server.

/**
 * @param {string} route
 * @param {Changes} parameters
 */
export function urlOf(route, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  return route + '?' + new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
}

/**
 * Throws the server's own words if it refuses.
 * @template T
 * @param {string} route
 * @param {Changes} [parameters]
 * @returns {Promise<T>}
 */
export async function ask(route, parameters, method = 'GET') {
  const response = await fetch(urlOf(route, parameters), {method}).catch(() => undefined);
  if (!response) throw new Error('kafkatap does not answer. It may have been stopped.');
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

/** @param {unknown} error */
export const wordsOf = error => error instanceof Error ? error.message : String(error);

/** Lets the newest of several tasks go on, and tells the others to stop. */
export class Latest {
  #count = 0;

  /** Returns a function that is true until the next start. */
  start() {
    this.#count++;
    const own = this.#count;
    return () => own === this.#count;
  }
}

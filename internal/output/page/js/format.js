// Numbers, sizes and times as words.

const numberFormat = new Intl.NumberFormat('en-US', {maximumFractionDigits: 1});

/** @param {number} n */
export const number = n => numberFormat.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {string} word */
export const spaced = word => word.replaceAll('_', ' ');

/** @param {number} bytes */
export function size(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const step = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${number(step ? bytes / 1024 ** step : Math.round(bytes))} ${units[step]}`;
}

/** @type {[millis: number, name: string][]} */
const largeUnits = [[864e5, 'days'], [36e5, 'h'], [6e4, 'min']];

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Number(ms.toPrecision(3))} ms`;
  const [unit, name] = largeUnits.find(([unit]) => ms >= 2 * unit) ?? [1e3, 's'];
  return `${number(ms / unit)} ${name}`;
}

/** @param {string | number} time as text, or in Unix milliseconds */
export const millis = time => typeof time === 'string' ? Date.parse(time) : time;

/**
 * Cuts "2026-01-02 03:04:05.678", in UTC, between two positions.
 * @param {string | number} time
 * @param {number} from
 * @param {number} to
 */
export const timePart = (time, from, to) => new Date(time).toISOString().replace('T', ' ').slice(from, to);

/** @param {string | number} time */
export const exactTime = time => timePart(time, 11, 23);

/**
 * Returns a function that shows a time, with its date unless all is on one day.
 * @param {Summary} summary
 */
export function clockOf({first = '', last = ''}) {
  const day = first.slice(0, 10);
  return (/** @type {string} */ time, end = 19) => timePart(time, day === last.slice(0, 10) && time.startsWith(day) ? 11 : 0, end);
}

/**
 * Shortens names, and keeps what tells each from the others.
 * @param {string[]} names
 * @param {number} most characters
 */
export function distinctLabels(names, most) {
  const tail = Math.ceil(most / 2);
  const labels = names.map(name => name.length <= most ? name : name.slice(0, most - tail - 1) + '…' + name.slice(-tail));
  return names.map((name, i) => {
    const rivals = names.filter((other, j) => other !== name && labels[j] === labels[i]);
    if (rivals.length === 0) return labels[i];
    const differsAt = Math.max(...rivals.map(other => name.split('').findIndex((c, at) => c !== other[at])), 0);
    const from = Math.max(differsAt - tail, 0);
    return (from > 0 ? '…' : '') + name.slice(from, from + most - 2) + (from + most - 2 < name.length ? '…' : '');
  });
}

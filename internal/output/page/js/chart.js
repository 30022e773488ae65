// A chart of strips on one axis of time, drawn from the top down.

import {fill, shape} from './dom.js';
import {millis, timePart} from './format.js';

/** Below this width, labels go above their strips. */
const narrowWidth = 560;
const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5, 72e5, 216e5, 432e5];

export const laneHeight = 18;

/** @param {number} step between ticks, in milliseconds */
function tickDigits(step) {
  if (step >= 864e5) return [0, 10];
  if (step >= 72e5) return [5, 16];
  if (step >= 6e4) return [11, 16];
  return [11, step >= 1e3 ? 19 : 23];
}

export class Chart {
  /**
   * @param {Period} period
   * @param {number} width
   * @param {string} name for a screen reader
   */
  constructor(period, width, name) {
    this.from = period.from;
    this.to = Math.max(period.to, period.from + 1);
    this.width = width;
    this.isNarrow = width < narrowWidth;
    this.gutter = this.isNarrow ? 0 : 150;
    this.y = 4;
    this.back = shape('g');
    this.svg = shape('svg', {role: 'group', 'aria-label': name}, this.back);
  }

  /** @param {string | number} time */
  x(time) {
    const share = (millis(time) - this.from) / (this.to - this.from);
    return this.gutter + Math.min(Math.max(share, 0), 1) * (this.width - this.gutter);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + Math.min(Math.max((x - this.gutter) / (this.width - this.gutter), 0), 1) * (this.to - this.from);
  }

  /**
   * @param {string | number} first
   * @param {string | number} last
   */
  shows(first, last) {
    return millis(first) <= this.to && millis(last) >= this.from;
  }

  /** @param {Content[]} nodes */
  add(...nodes) {
    fill(this.svg, {}, ...nodes);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {Content} content
   */
  text(x, y, content, style = '', anchor = 'start') {
    const node = shape('text', {x, y, class: style, 'text-anchor': anchor}, content);
    this.add(node);
    return node;
  }

  /**
   * Names the strip that comes next.
   * @param {string} title
   * @param {Content[]} notes
   */
  title(title, ...notes) {
    if (this.isNarrow) {
      this.text(0, this.y + 12, [shape('tspan', {class: 'label'}, title), notes.map(note => shape('tspan', {dx: 8}, note))]);
      this.y += laneHeight;
      return;
    }
    this.text(0, this.y + 12, title, 'label');
    notes.forEach((note, i) => this.text(0, this.y + 27 + 15 * i, note));
  }

  /**
   * @param {string | number} first
   * @param {string | number} last
   * @param {number} y
   * @param {number} height
   * @param {string} style
   */
  box(first, last, y, height, style, leastWidth = 1) {
    const width = Math.max(this.x(last) - this.x(first), leastWidth);
    return shape('rect', {x: Math.min(this.x(first), this.width - width), y, width, height, class: style});
  }

  /** Comes last. */
  axis() {
    const least = (this.to - this.from) / (this.width - this.gutter) * 100;
    const step = steps.find(s => s >= least) ?? Math.ceil(least / 864e5) * 864e5;
    const [from, to] = tickDigits(step);
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      const x = Math.round(this.x(time)) + .5;
      this.back.append(shape('line', {x1: x, x2: x, y1: 0, y2: this.y - 4, class: 'grid'}));
      if (x > 66 && x < this.width - 38) this.text(x, this.y + 10, timePart(time, from, to), '', 'middle');
    }
    this.text(0, this.y + 10, 'UTC');
    fill(this.svg, {viewBox: `0 0 ${this.width} ${this.y + 16}`});
  }
}

// Zooming a chart: by dragging, with keys, or with buttons.

import {go, zoomTo, zoomedPeriod} from './address.js';
import {button, element, fill, shape} from './dom.js';
import {duration, exactTime} from './format.js';
import {hideTip, showTip} from './tip.js';

/** @import {Chart} from './chart.js' */
/** @import {Lines} from './tip.js' */

/** A pointer that moves less than this many pixels has clicked. */
const leastDrag = 5;

/**
 * Scales the zoom and moves it by a share of its length, within the whole.
 * @param {Period} whole
 * @param {number} scale
 * @param {number} shift
 * @param {number} [centre]
 */
function adjust(whole, scale, shift, centre) {
  const {from, to} = zoomedPeriod() ?? whole;
  const length = Math.max((to - from) * scale, 2);
  const middle = (centre ?? (from + to) / 2) + shift * length;
  const start = Math.max(Math.min(middle - length / 2, whole.to - length), whole.from);
  go(zoomTo(length >= whole.to - whole.from ? undefined : {from: start, to: start + length}));
}

/** @param {Period} whole */
export function zoomButtons(whole) {
  const period = zoomedPeriod();
  /**
   * @param {string} sign
   * @param {string} name
   * @param {() => void} action
   */
  const control = (sign, name, action, enabled = Boolean(period)) =>
    button(sign, action, {class: 'control', 'aria-label': name, title: name, 'data-focus': name, disabled: enabled ? undefined : ''});
  return element('span', {class: 'tools zoom'},
    element('span', {class: 'soft'}, period ? `${exactTime(period.from)} to ${exactTime(period.to)}, ${duration(period.to - period.from)}` : 'Drag to zoom'),
    control('‹', 'Earlier', () => adjust(whole, 1, -.5)), control('+', 'Zoom in', () => adjust(whole, .5, 0), true),
    control('−', 'Zoom out', () => adjust(whole, 2, 0)), control('›', 'Later', () => adjust(whole, 1, .5)), control('All', 'Show all the time', () => go(zoomTo())));
}

/**
 * @param {Chart} chart which has its axis
 * @param {Period} whole
 * @param {(time: number) => Lines} describe
 */
export function makeZoomable(chart, whole, describe) {
  const {svg} = chart;
  const cursor = shape('line', {y1: 0, y2: chart.y - 4, class: 'cursor', visibility: 'hidden'});
  const band = shape('rect', {y: 0, height: Math.max(chart.y - 4, 0), class: 'band', visibility: 'hidden'});
  let cursorX = (chart.gutter + chart.width) / 2;
  /** @type {number | undefined} */
  let dragStart;

  /** @param {PointerEvent} event */
  function xOf(event) {
    const bounds = svg.getBoundingClientRect();
    return (event.clientX - bounds.left) * chart.width / bounds.width;
  }

  /**
   * @param {number} x
   * @param {number} clientY
   */
  function point(x, clientY) {
    cursorX = Math.min(Math.max(x, chart.gutter), chart.width);
    fill(cursor, {x1: cursorX, x2: cursorX, visibility: 'visible'});
    showTip({clientX: svg.getBoundingClientRect().left + cursorX, clientY}, describe(chart.timeAt(cursorX)));
  }

  function rest() {
    fill(cursor, {visibility: 'hidden'});
    hideTip();
  }

  function endDrag() {
    dragStart = undefined;
    fill(band, {visibility: 'hidden'});
  }

  /** @param {PointerEvent} event */
  function follow(event) {
    const x = xOf(event);
    if (dragStart !== undefined && Math.abs(x - dragStart) >= leastDrag) {
      svg.setPointerCapture(event.pointerId);
      const end = Math.max(x, chart.gutter);
      fill(band, {x: Math.min(dragStart, end), width: Math.abs(end - dragStart), visibility: 'visible'});
      hideTip();
    } else if (x >= chart.gutter && !(event.target instanceof Element && event.target.closest('.tipped'))) {
      point(x, event.clientY);
    }
  }

  svg.addEventListener('pointerdown', event => {
    if (event.button === 0 && xOf(event) >= chart.gutter) dragStart = xOf(event);
    follow(event);
  });
  svg.addEventListener('pointermove', follow);
  svg.addEventListener('pointerup', event => {
    const ends = [dragStart ?? xOf(event), xOf(event)].sort((a, b) => a - b);
    endDrag();
    if (ends[1] - ends[0] >= leastDrag) go(zoomTo({from: chart.timeAt(ends[0]), to: chart.timeAt(ends[1])}));
  });
  svg.addEventListener('pointercancel', endDrag);
  svg.addEventListener('dragstart', event => event.preventDefault());
  svg.addEventListener('pointerleave', event => event.pointerType === 'mouse' && rest());
  svg.addEventListener('blur', rest);
  svg.addEventListener('keydown', event => {
    const step = (chart.width - chart.gutter) / 60;
    const top = Math.max(svg.getBoundingClientRect().top, 48);
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => point(cursorX - step, top), ArrowRight: () => point(cursorX + step, top),
      '+': () => adjust(whole, .5, 0, chart.timeAt(cursorX)), '-': () => adjust(whole, 2, 0), Escape: () => go(zoomTo()),
    };
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
    if (action) event.preventDefault();
    action?.();
  });
  fill(svg, {tabindex: 0, 'data-focus': 'chart', 'aria-description': 'Arrow keys move the cursor, plus and minus zoom, and Escape shows all the time.'}, band, cursor);
}

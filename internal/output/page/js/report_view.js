// The explorer's first view: the report, made again for a zoomed period.

import {scrollToAnchor, zoomTo, zoomedPeriod} from './address.js';
import {element, replace} from './dom.js';
import {redraw} from './frame.js';
import {overview, titleOf} from './overview.js';
import {Latest, ask, wordsOf} from './server.js';

/** @returns {View} */
export function reportView() {
  const note = element('p', {class: 'card working', role: 'status'});
  const content = element('div');
  const latest = new Latest();
  /** @type {{report?: KafkaReport, period?: string}} */
  let drawn = {};
  let scrolledFor = '';

  /**
   * @param {Period} period
   * @param {() => boolean} isLatest
   */
  async function narrow(period, isLatest) {
    while (isLatest()) {
      /** @type {{report?: KafkaReport, share: number}} */
      const answer = await ask('report', zoomTo(period));
      replace(note, !answer.report && isLatest() && `Summing up this period: ${Math.floor(100 * answer.share)}%`);
      if (answer.report) return answer.report;
    }
    return undefined;
  }

  /** @type {View['update']} */
  async function update(report, status) {
    const isLatest = latest.start();
    const period = zoomedPeriod();
    const periodKey = JSON.stringify(period ?? null);
    const isTyping = content.contains(document.activeElement) && document.activeElement?.matches('input, select');
    if (periodKey !== drawn.period || report !== drawn.report && !isTyping) {
      const narrowed = period && await narrow(period, isLatest).catch(error => replace(note, wordsOf(error)));
      if (!isLatest()) return;
      drawn = {report, period: periodKey};
      const {links, nodes} = overview(report, {narrowed: narrowed || undefined, title: status.reading ? 'Reading…' : titleOf(report.summary)});
      await redraw(content, element('nav', {class: 'contents', 'aria-label': 'Sections'}, links), nodes);
    }
    if (location.hash !== scrolledFor) scrollToAnchor();
    scrolledFor = location.hash;
  }

  return {node: element('div', {class: 'report'}, note, content), update};
}

// The explorer: its views, and what it says of the input while that grows.

import {href, parameter} from './address.js';
import {conversationView} from './conversation.js';
import {withAnchors} from './diagnosis.js';
import {badge, button, element, part, replace, visible} from './dom.js';
import {exchangesView} from './exchanges.js';
import {counted} from './format.js';
import {enableThemeSwitch, redraw} from './frame.js';
import {journeyView} from './journey.js';
import {titleOf} from './overview.js';
import {reportView} from './report_view.js';
import {ask, wordsOf} from './server.js';

const refreshMillis = 1000;
const tabs = [
  {name: '', title: 'Overview', view: reportView()},
  {name: 'exchanges', title: 'Exchanges', view: exchangesView()},
  {name: 'conversation', title: 'Conversation', view: conversationView()},
  {name: 'journeys', title: 'Journeys', view: journeyView()},
];

/** @type {KafkaReport | undefined} */
let report;
/** @type {Status} */
let status;
/** Redrawing under a pressed button would lose its click or its drag. */
let isPointerDown = false;

async function showView() {
  if (!report) return;
  const chosen = tabs.find(tab => tab.name === parameter('view')) ?? tabs[0];
  for (const [i, tab] of tabs.entries()) part('nav').children[i].setAttribute('aria-current', String(tab === chosen));
  if (!chosen.view.node.isConnected) {
    replace(part('main'), chosen.view.node);
    scrollTo(0, 0);
  }
  await chosen.view.update(report, status);
}

async function togglePause() {
  status = await ask('pause', {paused: String(!status.paused)}, 'POST');
  drawStatus();
}

function drawStatus() {
  const progress = element('progress', {'aria-label': 'Reading', max: status.total || undefined, value: status.total ? status.done : undefined});
  const kept = status.paused ? `Paused; ${counted(status.skipped, 'event')} not kept` : (status.dropped > 0 ? 'The last ' : '') + counted(status.kept, 'event');
  redraw(part('status'), status.problem && badge('error', status.problem),
    status.reading && [element('span', {class: 'soft'}, 'Reading: ' + counted(status.kept, 'event')), progress],
    status.live && [element('span', {class: 'soft'}, kept), button(status.paused ? 'Resume' : 'Pause', togglePause, {class: 'control', 'data-focus': 'pause'})]);
}

async function refresh() {
  const before = status;
  status = await ask('status');
  drawStatus();
  const isSame = before?.kept === status.kept && before.dropped === status.dropped && before.reading === status.reading;
  if (isSame) return;
  /** @type {{report: KafkaReport}} */
  const answer = await ask('report');
  report = withAnchors(answer.report);
  document.title = visible(status.reading ? 'Reading' : titleOf(report.summary)) + ' · kafkatap';
  await showView();
}

async function keepRefreshing() {
  try {
    if (!isPointerDown && !(document.hidden && report)) await refresh();
  } catch (error) {
    replace(part('status'), badge('error', wordsOf(error)));
  }
  if (!status || status.live || status.reading) setTimeout(keepRefreshing, refreshMillis);
}

replace(part('nav'), tabs.map(tab => {
  const link = element('a', {href: '#view=' + tab.name}, tab.title);
  link.addEventListener('click', () => link.setAttribute('href', href({view: tab.name})));
  return link;
}));
document.body.classList.add('explorer');
enableThemeSwitch();
addEventListener('hashchange', showView);
for (const name of ['pointerdown', 'pointerup', 'pointercancel', 'contextmenu', 'blur']) {
  addEventListener(name, () => {
    isPointerDown = name === 'pointerdown';
  });
}
keepRefreshing();

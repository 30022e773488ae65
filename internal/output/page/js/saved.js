// The saved page: a report, with the exchanges that its findings cite.

import {go, parameter, scrollToAnchor, zoomedPeriod} from './address.js';
import {detailPanel} from './detail.js';
import {withAnchors} from './diagnosis.js';
import {element, part, replace, visible} from './dom.js';
import {enableThemeSwitch, redraw} from './frame.js';
import {overview, titleOf} from './overview.js';

const report = withAnchors(JSON.parse(part('report').textContent ?? ''));
/** @type {Cited[]} */
const cited = JSON.parse(part('cited').textContent ?? '');
const dialog = element('dialog', {class: 'card', 'aria-label': 'A cited exchange'});
/** @type {string | undefined} */
let drawnPeriod;

function showCited() {
  const chosen = cited[Number.parseInt(parameter('cited'))];
  if (!chosen) {
    dialog.close();
    return;
  }
  replace(dialog, detailPanel(chosen.detail, () => dialog.close()));
  if (!dialog.open) dialog.showModal();
}

async function update() {
  const period = JSON.stringify(zoomedPeriod() ?? null);
  if (period !== drawnPeriod) {
    drawnPeriod = period;
    const {links, nodes} = overview(report, {cited});
    replace(part('nav'), links);
    await redraw(part('main'), nodes);
  }
  showCited();
  scrollToAnchor();
}

document.title = visible(titleOf(report.summary)) + ' · kafkatap';
document.body.append(dialog);
dialog.addEventListener('close', () => parameter('cited') && go({cited: undefined}));
enableThemeSwitch();
addEventListener('hashchange', update);
update();

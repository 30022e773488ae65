// The cards of impacts and findings.

import {href, zoomTo} from './address.js';
import {hasSeveralTaps} from './columns.js';
import {badge, element, section} from './dom.js';
import {aboutDiagnosis, hostOf, inPackets} from './expressions.js';
import {clockOf, duration, millis, number} from './format.js';
import {conversationLink, exchangesLink, isExplorer} from './links.js';

const cardsAtFirst = 25;

/**
 * Gives each impact and finding the id of its card.
 * @param {KafkaReport} report
 */
export function withAnchors(report) {
  report.findings.forEach((f, i) => Object.assign(f, {anchor: 'finding-' + (i + 1), kind: f.kind ?? ''}));
  report.impacts.forEach((e, i) => Object.assign(e, {anchor: 'impact-' + (i + 1), kind: e.kind ?? ''}));
  return report;
}

/**
 * One that is ongoing lasts to the end.
 * @param {Diagnosis} e
 * @returns {Period}
 */
export const periodOf = e => ({from: millis(e.first ?? e.ts), to: e.status === 'ongoing' ? Infinity : millis(e.last ?? e.first ?? e.ts)});

/**
 * @param {Diagnosis} e
 * @param {Period} [period]
 */
export const lastsInto = (e, period) => !period || periodOf(e).from <= period.to && periodOf(e).to >= period.from;

/**
 * @param {Diagnosis} e
 * @param {Summary} summary
 */
function when(e, summary) {
  const clock = clockOf(summary);
  const first = e.first && clock(e.first);
  const last = e.last && clock(e.last);
  let words = first && last && last !== first ? `${first} to ${last}` : first;
  if (first && e.status === 'ongoing') words = 'since ' + first;
  return [element('span', {class: 'when'}, words), e.status && badge(e.status === 'resolved' ? 'good' : 'quiet', e.status)];
}

/**
 * @param {Diagnosis} e
 * @param {Summary} summary
 * @param {Diagnosis} [finding] whose evidence the list opens at
 */
function trafficLinks(e, summary, finding = e) {
  const {from, to} = periodOf(e);
  const last = Math.min(to, millis(summary.last ?? e.ts));
  // The margin shows what led to it.
  const margin = Math.max((last - from) / 10, 1000);
  const period = zoomTo({from: from - margin, to: last + margin});
  const client = {client_id: e.client_id, host: e.client && hostOf(e.client)};
  const cites = finding.evidence?.length ? inPackets(finding.evidence, finding.file) : 'false';
  const exchanges = exchangesLink('Exchanges', aboutDiagnosis(e), {show: 'problems', cites, ...period});
  return isExplorer ? [exchanges, e.client_id && conversationLink('Conversation', client, period)].flat(2) : [];
}

/**
 * @param {Diagnosis} f
 * @param {Cited[]} cited
 */
function evidence(f, cited) {
  const packets = f.evidence ?? [];
  const link = (/** @type {number} */ packet) => {
    if (isExplorer) return exchangesLink(packet, inPackets([packet], f.file), {show: 'all', id: 'first', ...zoomTo()});
    const index = cited.findIndex(c => c.packet === packet && c.file === f.file);
    return index < 0 ? packet : element('a', {href: href({cited: index})}, packet);
  };
  return packets.length > 0 && element('span', {class: 'evidence'}, 'Packets ', packets.flatMap((packet, i) => [i > 0 && ', ', link(packet)]).flat(2), f.file && ' of ' + f.file);
}

/**
 * @param {string} label
 * @param {string} [words]
 */
const labelled = (label, words) => words && element('p', {class: 'advice'}, element('b', {}, label + ': '), words);

/** @param {Leaf[]} parts */
const footer = parts => parts.some(Boolean) && element('p', {class: 'leads'}, parts);

/**
 * Puts all but the first cards behind a click.
 * @param {HTMLElement[]} cards
 * @param {string} label
 */
function folded(cards, label) {
  const rest = cards.slice(cardsAtFirst);
  return [...cards.slice(0, cardsAtFirst), rest.length > 0 && element('details', {class: 'folded'}, element('summary', {class: 'more'}, label), rest)];
}

/** @param {KafkaReport} report */
function findingFinder(report) {
  const byKey = new Map(report.findings.map(f => [JSON.stringify([f.tap, f.finding_id]), f]));
  // A finding that several taps saw goes by the name of only one of them.
  const byID = new Map(report.findings.map(f => [f.finding_id, f]));
  return (/** @type {Diagnosis} */ from, /** @type {string | undefined} */ id) => id ? byKey.get(JSON.stringify([from.tap, id])) ?? byID.get(id) : undefined;
}

/**
 * @param {Diagnosis} e
 * @param {Diagnosis | undefined} finding
 * @param {Summary} summary
 */
function impactCard(e, finding, summary) {
  return element('article', {id: e.anchor, class: 'card impact ' + e.level},
    element('div', {class: 'head'}, element('span', {class: 'kind'}, e.kind), e.duration_ms ? badge(e.level, duration(e.duration_ms)) : '',
      hasSeveralTaps(summary) && e.tap && element('span', {class: 'soft'}, e.taps ? 'taps ' + e.taps.join(', ') : 'tap ' + e.tap),
      finding && element('a', {href: href({}, finding.anchor), class: 'why'}, 'why: ' + finding.kind), when(e, summary)),
    element('p', {class: 'msg'}, e.msg), footer(trafficLinks(e, summary, finding)));
}

/**
 * @param {KafkaReport} report
 * @param {Period} [period]
 */
export function impactsSection(report, period) {
  const {summary} = report;
  const {verdict, writers, readers, blind_spots: blindSpots = []} = summary.checked;
  const allClear = summary.source === 'traffic' && writers + readers > 0 && blindSpots.length === 0 && report.findings.every(f => f.level === 'info');
  const find = findingFinder(report);
  const cards = report.impacts.filter(e => lastsInto(e, period)).map(e => impactCard(e, find(e, e.finding_id), summary));
  return section('Impacts', '', folded(cards, 'Show the other impacts'),
    cards.length === 0 && report.impacts.length > 0 && element('p', {class: 'card impact quiet'}, 'None in this period.'),
    verdict && element('p', {class: 'card impact ' + (allClear ? 'good' : 'quiet')}, verdict),
    blindSpots.map(words => element('p', {class: 'card note'}, element('b', {}, 'Not checked: '), words)));
}

/**
 * @param {Diagnosis} f
 * @param {Diagnosis | undefined} cause
 * @param {Summary} summary
 * @param {Cited[]} cited
 */
function findingCard(f, cause, summary, cited) {
  return element('article', {id: f.anchor, class: `card finding ${f.level}${cause ? ' consequence' : ''}`},
    element('div', {class: 'head'}, badge(f.level, f.level), element('span', {class: 'kind'}, f.kind),
      f.confidence === 'likely' && badge('quiet', 'likely'), cause && element('span', {class: 'soft'}, 'caused by ' + cause.kind), when(f, summary)),
    element('p', {class: 'msg'}, f.msg),
    labelled('Taps', hasSeveralTaps(f) ? f.taps?.join(', ') : ''), labelled('Hurt', f.hurt?.join(', ')), labelled('Advice', f.advice),
    footer([...trafficLinks(f, summary), evidence(f, cited)]));
}

/**
 * @param {KafkaReport} report
 * @param {Period | undefined} period
 * @param {Cited[]} cited
 */
export function findingsSection(report, period, cited) {
  const {summary} = report;
  const find = findingFinder(report);
  const explaining = new Set(report.impacts.filter(e => lastsInto(e, period)).map(e => find(e, e.finding_id)));
  const shown = report.findings.filter(f => lastsInto(f, period) || explaining.has(f));
  /** @type {HTMLElement[]} */
  const cards = [];
  let origin = '';
  for (const f of shown) {
    const cause = find(f, f.caused_by);
    const taps = hasSeveralTaps(f) ? 'several taps' : `tap ${f.tap ?? 'without a name'}`;
    const from = `Cluster ${f.cluster_id ?? 'not known'}, ${taps}`;
    if (summary.source === 'saved_events' && !cause && from !== origin) {
      origin = from;
      cards.push(element('h3', {}, from));
    }
    cards.push(findingCard(f, cause, summary, cited));
  }
  if (cards.length === 0) cards.push(element('p', {class: 'card finding quiet'}, summary.checked.no_findings ?? 'None in this period.'));
  const tally = ['error', 'warn', 'info'].map(level => ({level, count: shown.filter(f => f.level === level).length}));
  return section('Findings', tally.filter(t => t.count > 0).map(t => badge(t.level, `${number(t.count)} ${t.level}`)), folded(cards, 'Show the other findings'));
}

addEventListener('beforeprint', () => document.querySelectorAll('.folded').forEach(cards => cards.setAttribute('open', '')));

// The page: a summary, the impacts, the findings, the timeline, then one table a subject.

const report = JSON.parse(document.getElementById('report').textContent);
const summary = report.summary;
const sawTraffic = summary.source !== 'cluster' && summary.exchanges > 0;
const oneDay = summary.first?.slice(0, 10) === summary.last?.slice(0, 10);
const cardsAtFirst = 25;

function summaryBlock() {
  const title = summary.inputs?.slice(0, 3).join(', ') ?? 'Live report';
  const more = summary.inputs?.length > 3 ? ` and ${summary.inputs.length - 3} more` : '';
  const about = [
    summary.first && timePart(summary.first, 0, 19) + ' UTC',
    summary.first && summary.source !== 'cluster' && duration(summary.duration_ms),
    summary.clusters?.length === 1 ? 'cluster ' + summary.clusters[0] : summary.clusters && counted(summary.clusters.length, 'cluster'),
    summary.scope && 'only ' + summary.scope,
    summary.taps && (summary.taps.length === 1 ? 'tap ' + summary.taps[0] : counted(summary.taps.length, 'tap')),
  ];
  const figures = [
    [summary.packets, 'packets'], [summary.source === 'saved_events' && summary.events, 'saved events'], [sawTraffic && summary.exchanges, 'exchanges'],
    [summary.encrypted_connections, 'connections in TLS'],
    [report.brokers.length, 'brokers'], [report.topics.length, 'topics'], [report.groups.length, 'groups'], [report.clients.length, 'clients'],
    [summary.records_written, 'records written'], [summary.records_read, 'records read'],
  ];
  document.title = visible(title) + ' · kafkatap';
  return element('div', {},
    element('div', {class: 'top'},
      element('div', {}, element('h1', {}, title + more), element('p', {class: 'soft'}, about.filter(Boolean).join(' · '))),
      element('div', {class: 'figures'}, figures.filter(([n]) => n).map(([n, name]) => element('span', {}, element('b', {}, number(n)), n === 1 ? name.replace(/s\b/, '') : name)))),
    (summary.notes ?? []).map(note => element('p', {class: 'card note'}, note)));
}

const clock = time => timePart(time, oneDay && time.slice(0, 10) === summary.first?.slice(0, 10) ? 11 : 0, 19);
const period = e => !e.first ? '' : e.last && clock(e.last) !== clock(e.first) ? `${clock(e.first)} to ${clock(e.last)}` : clock(e.first);
const statusBadge = e => e.status && badge(e.status === 'resolved' ? 'good' : 'quiet', e.status);
const findingKey = (tap, id) => JSON.stringify([tap, id]);
const findingsByKey = new Map(report.findings.map(f => [findingKey(f.tap, f.finding_id), f]));
const findingsByID = new Map(report.findings.map(f => [f.finding_id, f]));
// A finding that several taps saw goes by the name of only one of them.
const findFinding = (tap, id) => id && (findingsByKey.get(findingKey(tap, id)) ?? findingsByID.get(id));
report.findings.forEach((f, i) => Object.assign(f, {anchor: 'finding-' + (i + 1), kind: f.kind ?? ''}));
report.impacts.forEach((e, i) => Object.assign(e, {anchor: 'impact-' + (i + 1), kind: e.kind ?? ''}));

/** Puts all but the first cards behind a click. A link to one opens it by itself. */
function folded(cards, label) {
  const rest = cards.slice(cardsAtFirst);
  return [...cards.slice(0, cardsAtFirst), rest.length > 0 && element('details', {}, element('summary', {class: 'more'}, label), rest)];
}

function impactCard(e) {
  const finding = findFinding(e.tap, e.finding_id);
  return element('article', {id: e.anchor, class: 'card impact ' + e.level},
    element('div', {class: 'head'}, element('span', {class: 'kind'}, e.kind), e.duration_ms > 0 && badge(e.level, duration(e.duration_ms)),
      summary.taps?.length > 1 && e.tap && element('span', {class: 'soft'}, e.taps ? 'taps ' + e.taps.join(', ') : 'tap ' + e.tap),
      finding && element('a', {href: '#' + finding.anchor, class: 'why'}, 'why: ' + finding.kind),
      element('span', {class: 'when'}, period(e)), statusBadge(e)),
    element('p', {class: 'msg'}, e.msg));
}

function impactsSection() {
  const {verdict, writers, readers, blind_spots: blindSpots = []} = summary.checked;
  const allClear = summary.source === 'traffic' && writers + readers > 0 && blindSpots.length === 0 && report.findings.every(f => f.level === 'info');
  return section('Impacts', element('div', {class: 'head'}, element('h2', {}, 'Impacts')),
    folded(report.impacts.map(impactCard), 'Show the other impacts'),
    verdict && element('p', {class: 'card impact ' + (allClear ? 'good' : 'quiet')}, verdict),
    blindSpots.map(words => element('p', {class: 'card note'}, element('b', {}, 'Not checked: '), words)));
}

function findingCard(f, cause) {
  return element('article', {id: f.anchor, class: `card finding ${f.level}${cause ? ' consequence' : ''}`},
    element('div', {class: 'head'}, badge(f.level, f.level), element('span', {class: 'kind'}, f.kind),
      f.confidence === 'likely' && badge('quiet', 'likely'), cause && element('span', {class: 'soft'}, 'caused by ' + cause.kind),
      element('span', {class: 'when'}, period(f)), statusBadge(f)),
    element('p', {class: 'msg'}, f.msg),
    f.taps?.length > 1 && element('p', {class: 'advice'}, element('b', {}, 'Taps: '), f.taps.join(', ')),
    f.hurt?.length > 0 && element('p', {class: 'advice'}, element('b', {}, 'Hurt: '), f.hurt.join(', ')),
    f.advice && element('p', {class: 'advice'}, element('b', {}, 'Advice: '), f.advice),
    f.evidence?.length > 0 && element('p', {class: 'evidence'}, 'Packets ' + f.evidence.join(', '), f.file && ' of ' + f.file));
}

function findingsSection() {
  const cards = [];
  let origin;
  for (const f of report.findings) {
    const cause = findFinding(f.tap, f.caused_by);
    const taps = f.taps?.length > 1 ? 'several taps' : `tap ${f.tap ?? 'without a name'}`;
    const from = `Cluster ${f.cluster_id ?? 'not known'}, ${taps}`;
    if (summary.source === 'saved_events' && !cause && from !== origin) {
      origin = from;
      cards.push(element('h3', {}, from));
    }
    cards.push(findingCard(f, cause));
  }
  if (cards.length === 0) cards.push(element('p', {class: 'card finding quiet'}, summary.checked.no_findings));
  const tally = ['error', 'warn', 'info'].map(level => [level, report.findings.filter(f => f.level === level).length]);
  return section('Findings', element('div', {class: 'head'}, element('h2', {}, 'Findings'), tally.filter(([, n]) => n).map(([level, n]) => badge(level, `${number(n)} ${level}`))),
    folded(cards, 'Show the other findings'));
}

const stateTones = {answering: 'good', stable: 'good', unreachable: 'error', gone: 'error', fenced: 'error', offline: 'error', 'shutting down': 'warn', 'under replicated': 'warn', reassigning: 'info', open: 'info'};
const state = value => column('State', row => spaced(value(row) || ''), '', word => badge(Object.hasOwn(stateTones, word.toLowerCase()) ? stateTones[word.toLowerCase()] : 'quiet', word));
const cluster = value => summary.clusters?.length > 1 && column('Cluster', value, 'id');
const list = (title, value) => column(title, row => value(row)?.join(', '));
const exact = (title, value) => numeric(title, value, String);
const aboveZero = (title, value, show) => numeric(title, row => value(row) || undefined, show);
const latency = name => numeric(name, row => row.latency?.[name + '_ms'], duration);
const topicName = t => t.topic ?? t.topic_id;
const within = (parents, name) => parents.flatMap(parent => parent[name].map(child => Object.assign(child, {parent})));

const brokersSection = () => tableSection('Brokers', report.brokers, [
  cluster(b => b.cluster_id), exact('Id', b => b.broker_id), column('Address', b => b.address, 'name'), list('Also at', b => b.other_addresses),
  column('Rack', b => b.rack), column('Release', b => b.broker_release), state(b => b.state), column('Role', b => b.is_controller && 'controller'),
  report.topics.length > 0 && numeric('Leads', b => b.leader_count), report.topics.length > 0 && numeric('Holds', b => b.replica_count),
  sawTraffic && numeric('Requests', b => b.count),
  aboveZero('Errors', b => b.errors), aboveZero('Failed dials', b => b.failed_connections), latency('p50'), latency('p99'),
]);

const encryptedSection = () => tableSection('TLS', report.brokers.filter(b => b.encrypted).map(b => ({...b.encrypted, broker: b})), [
  exact('Id', e => e.broker.broker_id), column('Without keys, at', e => e.broker.address, 'name'), numeric('Connections', e => e.connections),
  aboveZero('Resets', e => e.resets), numeric('Turns', e => e.turns), numeric('Sent', e => e.request_bytes, size),
  numeric('Received', e => e.response_bytes, size), latency('p50'), latency('p99'), latency('max'),
]);

const idleLast = report.topics.toSorted((a, b) => Number(Boolean(a.idle)) - Number(Boolean(b.idle)));

const topicsSection = () => tableSection('Topics', idleLast, [
  cluster(t => t.cluster_id), column('Topic', topicName, 'name'), column('Id', t => t.topic_id, 'id'), state(t => t.deleted ? 'deleted' : t.idle && 'idle'),
  numeric('Partitions', t => t.partitions.length), aboveZero('Records written', t => t.records_written), aboveZero('Bytes written', t => t.bytes_written, size),
  aboveZero('Records read', t => t.records_read), aboveZero('Bytes read', t => t.bytes_read, size), list('Writers', t => t.writers), list('Readers', t => t.readers),
]);

function partitionsSection() {
  const all = within(idleLast.filter(t => !t.deleted), 'partitions');
  const urgency = p => p.state === 'offline' ? 0 : p.state || p.last_stable_offset >= 0 ? 1 : p.parent.topic?.startsWith('__') ? 3 : 2;
  return tableSection('Partitions', [0, 1, 2, 3].flatMap(rank => all.filter(p => urgency(p) === rank)), [
    cluster(p => p.parent.cluster_id), column('Topic', p => topicName(p.parent), 'name'), exact('Partition', p => p.partition), exact('Leader', p => p.leader),
    exact('Epoch', p => p.leader_epoch), list('Replicas', p => p.replicas), list('In sync', p => p.isr), list('Adding', p => p.adding_replicas),
    list('Removing', p => p.removing_replicas), state(p => p.state), exact('High watermark', p => p.high_watermark),
    exact('Last stable', p => p.last_stable_offset), numeric('Leader changes', p => p.leader_changes), numeric('Records written', p => p.records_written), numeric('Records read', p => p.records_read),
  ]);
}

const groupsSection = () => tableSection('Groups', report.groups, [
  cluster(g => g.cluster_id), column('Group', g => g.group, 'name'), column('Type', g => g.group_type),
  column('Assignor', g => g.protocol === g.group_type ? '' : g.protocol), state(g => g.state), exact('Generation', g => g.generation),
  exact('Coordinator', g => g.coordinator), numeric('Members', g => g.group_type && g.members.filter(m => !m.left).length),
  aboveZero('Rebalances', g => g.rebalances), numeric('Lag', g => g.lag),
]);

const membersSection = () => tableSection('Members', within(report.groups, 'members'), [
  cluster(m => m.parent.cluster_id), column('Group', m => m.parent.group, 'name'), column('Client', m => m.client_id), column('Instance', m => m.instance_id),
  column('Host', m => m.host), column('Member id', m => m.member_id, 'id'), state(m => m.left && 'left'), list('Subscription', m => m.subscription),
  list('Assignment', m => m.assignment && Object.entries(m.assignment).map(([topic, partitions]) => `${topic} [${partitions}]`)),
]);

const offsetsSection = () => tableSection('Offsets', within(report.groups, 'offsets').sort((a, b) => (b.lag ?? 0) - (a.lag ?? 0)), [
  cluster(o => o.parent.cluster_id), column('Group', o => o.parent.group, 'name'), column('Topic', topicName), exact('Partition', o => o.partition),
  exact('Committed', o => o.committed), exact('High watermark', o => o.high_watermark), exact('Last stable', o => o.last_stable_offset),
  numeric('Lag', o => o.lag), list('Owner', o => o.owners),
]);

const transactionsSection = () => tableSection('Transactions', report.transactions, [
  cluster(t => t.cluster_id), column('Transactional id', t => t.transactional_id, 'name'), exact('Producer id', t => t.producer_id),
  column('Client', t => t.client_id), state(t => t.state), column('Open since', t => t.open_since && clock(t.open_since), 'id'),
  numeric('For', t => t.open_ms, duration), numeric('Timeout', t => t.timeout_ms, duration),
  list('Partitions', t => t.partitions?.map(p => `${p.topic}-${p.partition}` + (p.first_offset >= 0 ? ' at ' + p.first_offset : ''))),
  sawTraffic && numeric('Commits', t => t.commits), sawTraffic && numeric('Aborts', t => t.aborts),
]);

const sessionsSection = () => tableSection('ZooKeeper sessions', report.zookeeper_sessions ?? [], [
  summary.taps?.length > 1 && column('Tap', s => s.tap), column('Session', s => s.session_id, 'id'), column('Whose', s => s.owner ?? s.role, 'name'),
  column('Group', s => s.group), column('Host', s => s.host), column('Server', s => s.server),
  numeric('Timeout', s => s.timeout_ms, (ms, s) => (s.estimated ? 'about ' : '') + duration(ms)), numeric('Longest silence', s => s.silence_ms, duration),
  column('Opened', s => s.opened && clock(s.opened), 'id'), state(s => s.state), column('Ended', s => s.ended && clock(s.ended), 'id'),
]);

const clientsSection = () => tableSection('Clients', report.clients, [
  summary.taps?.length > 1 && column('Tap', c => c.tap), column('Client', c => c.client_id, 'name'), column('Host', c => c.host),
  column('Software', c => [c.software, c.software_version].join(' ').trim()), column('Principal', c => c.principal),
  aboveZero('Connections', c => c.connections), aboveZero('Requests', c => c.count), aboveZero('Errors', c => c.errors),
  aboveZero('Sent', c => c.request_bytes, size), aboveZero('Received', c => c.response_bytes, size), list('Writes', c => c.writes), list('Reads', c => c.reads),
]);

function latencySection() {
  const rows = report.apis.flatMap(api => {
    const shares = api.brokers.map(share => ({...share, api: api.api, waits: api.waits, where: String(share.broker_id ?? share.address)}));
    return shares.length === 1 ? [{...api, ...shares[0]}] : [{...api, where: 'all'}, ...shares];
  });
  return tableSection('Latency', summary.source === 'cluster' ? [] : rows, [
    column('API', a => a.api, 'name', (name, a) => a.waits ? element('span', {}, name, ' ', badge('quiet', 'waits on purpose')) : name),
    cluster(a => a.cluster_id), column('Broker', a => a.where), numeric('Requests', a => a.count), latency('p50'), latency('p90'), latency('p99'), latency('max'),
    aboveZero('Unanswered', a => a.unanswered), aboveZero('Errors', a => a.errors),
    list('Error codes', a => a.error_counts && Object.entries(a.error_counts).map(([name, n]) => `${number(n)} ${name}`)),
  ]);
}

const eventsSection = () => tableSection('Events', report.events, [
  column('Time', e => timePart(e.ts, oneDay ? 11 : 0, 23), 'id'), summary.taps?.length > 1 && column('Tap', e => e.tap),
  column('Level', e => e.level, '', level => badge(level, level)), column('Event', e => e.event), column('What happened', e => e.msg, 'prose'),
]);

document.getElementById('theme').addEventListener('click', () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = dark ? 'light' : 'dark';
});

document.getElementById('main').replaceChildren(summaryBlock(), impactsSection(), findingsSection(), timelineSection(report),
  brokersSection(), encryptedSection(), topicsSection(), partitionsSection(), groupsSection(), membersSection(), offsetsSection(),
  transactionsSection(), sessionsSection(), clientsSection(), latencySection(), eventsSection());

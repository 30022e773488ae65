// The timeline: impacts, findings, traffic, latency, errors and members on one axis.

const gutter = 150, plotHeight = 56, laneHeight = 18;
const mostMarks = 300, mostMarkRows = 6, groupsAtFirst = 3, lanesAtFirst = 12;

/** Chart draws strips from the top down. */
class Chart {
  constructor(report, width) {
    const {summary, timeline} = report;
    this.intervals = timeline.intervals;
    this.step = timeline.interval_ms;
    this.start = Date.parse(timeline.first ?? summary.first);
    this.from = Math.min(this.start, Date.parse(summary.first));
    this.to = Math.max(this.start + this.step * this.intervals.length, Date.parse(summary.last), this.from + 1);
    this.width = width;
    this.y = 4;
    this.back = shape('g');
    this.svg = shape('svg', {role: 'img', 'aria-label': 'Timeline'}, this.back);
  }

  x(time) {
    const share = ((typeof time === 'string' ? Date.parse(time) : time) - this.from) / (this.to - this.from);
    return gutter + Math.min(Math.max(share, 0), 1) * (this.width - gutter);
  }

  add(...nodes) { this.svg.append(...nodes); }

  text(x, y, content, style, anchor) { this.add(shape('text', {x, y, class: style, 'text-anchor': anchor}, content)); }

  label(y, name, style, indent = 0) {
    const most = 21;
    this.add(withTip(shape('text', {x: indent, y, class: style}, name.length > most ? name.slice(0, most - 1) + '…' : name), () => [name]));
  }

  box(first, last, y, height, style, least = 1) {
    const width = Math.max(this.x(last) - this.x(first), least);
    return shape('rect', {x: Math.min(this.x(first), this.width - width), y, width, height, class: style});
  }

  clock(time) { return timePart(time, this.to - this.from > 864e5 ? 0 : 11, this.step < 1000 ? 23 : 19); }

  /** marks packs impacts or findings into rows, each with its name beside it. */
  marks(title, findings) {
    const ends = [];
    this.washes = [];
    const marked = findings.filter(f => f.first).slice(0, mostMarks).sort((a, b) => Date.parse(a.first) - Date.parse(b.first));
    for (const f of marked) {
      const left = this.x(f.first), right = Math.max(this.x(f.last ?? f.first), left + 6), room = 7 * f.kind.length + 12;
      const inside = right - left > room, before = !inside && right + room > this.width;
      let row = ends.findIndex(end => end < (before ? left - room : left));
      const crowded = row < 0 && ends.length === mostMarkRows;
      if (row < 0) row = Math.min(ends.length, mostMarkRows - 1);
      ends[row] = Math.max(ends[row] ?? 0, inside || before ? right + 2 : right + room);
      const y = this.y + row * laneHeight;
      const bar = fill(this.box(f.first, f.last ?? f.first, y, laneHeight - 3, 'solid', 6), {rx: 3}, []);
      const name = shape('text', {x: inside ? left + 6 : before ? left - 5 : right + 5, y: y + 11, class: inside ? 'inside' : 'key', 'text-anchor': before ? 'end' : 'start'}, f.kind);
      this.add(withTip(shape('a', {href: '#' + f.anchor, class: 'mark ' + f.level}, bar, !crowded && name), () => [f.kind, f.msg]));
      if (f.level !== 'info' && !f.caused_by && this.washes.length < 3) this.washes.push(f);
    }
    if (ends.length === 0) return;
    this.text(0, this.y + 12, title, 'label');
    this.y += ends.length * laneHeight + 8;
  }

  /** plot draws series of {name, tone, value}, as areas or as bars, on a scale that may be logarithmic. */
  plot(title, series, show, {bars = false, logarithmic = false, height = plotHeight} = {}) {
    const top = Math.max(0, ...series.flatMap(s => this.intervals.map(s.value)));
    if (top === 0) return;
    const floor = this.y + height;
    const scale = logarithmic ? Math.log1p : v => v;
    const y = value => floor - scale(value) / scale(top) * (height - 4);
    this.text(0, this.y + 12, title, 'label');
    this.text(0, this.y + 27, 'up to ' + show(top) + (logarithmic ? ', log scale' : ''));
    this.add(shape('line', {x1: gutter, x2: this.width, y1: floor + .5, y2: floor + .5, class: 'grid'}));
    series.forEach((s, n) => {
      if (s.name) this.text(n * 62, this.y + 42, '● ' + s.name, (s.pale ? 'key faded ' : 'key ') + s.tone);
      const steps = this.intervals.map((interval, i) => [this.x(this.start + i * this.step), this.x(this.start + (i + 1) * this.step), s.value(interval)]);
      if (bars) {
        const d = steps.filter(step => step[2] > 0).map(([a, b, v]) => `M${a},${floor}V${Math.min(y(v), floor - 1.5)}h${Math.max(b - a - 1, 2)}V${floor}z`).join('');
        this.add(shape('path', {d, class: (s.pale ? 'pale ' : 'solid ') + s.tone}));
      } else {
        const d = steps.map(([a, b, v]) => `${(a + b) / 2},${y(v)}`).join(' ');
        this.add(shape('polygon', {points: `${steps[0][0]},${floor} ${d} ${steps.at(-1)[1]},${floor}`, class: 'area ' + s.tone}), shape('polyline', {points: d, class: 'stroke ' + s.tone}));
      }
    });
    this.y = floor + 10;
  }

  lanes(group, most) {
    const lanes = group.lanes.slice(0, most), top = this.y + laneHeight;
    this.text(0, this.y + 12, 'Group ' + group.group, 'label');
    this.text(this.width, this.y + 12, counted(group.rebalances, 'rebalance'), '', 'end');
    for (const round of group.rounds ?? []) {
      this.add(withTip(this.box(round.first, round.last, top - 2, lanes.length * laneHeight + 1, 'round', 3), () => [
        `Rebalance to generation ${round.generation ?? '?'}, ${duration(Date.parse(round.last) - Date.parse(round.first))}`, ...(round.reasons ?? []).slice(0, 6)]));
    }
    lanes.forEach((lane, n) => {
      const y = top + n * laneHeight;
      this.label(y + 11, lane.name, 'lane', 8);
      for (const span of lane.spans) {
        const bar = this.box(span.first, span.last, y + 2, laneHeight - 7, span.owns === 'nothing' ? 'pale quiet' : 'solid good', 2);
        fill(bar, {rx: 2, width: Math.max(bar.getAttribute('width') - 1.5, 1.5)}, []);
        const lines = () => [lane.name + (span.generation === undefined ? '' : ', generation ' + span.generation), `${this.clock(span.first)} to ${this.clock(span.last)}`,
          span.owns && 'Has ' + span.owns, span.left && 'Left' + (span.reason ? ': ' + span.reason : '')];
        this.add(withTip(bar, lines));
        if (span.left) this.add(withTip(shape('circle', {cx: Math.min(this.x(span.last), this.width - 4), cy: y + 7.5, r: 3.5, class: 'solid violet'}), lines));
      }
    });
    this.y = top + lanes.length * laneHeight + 8;
  }

  axis() {
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 15e3, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5, 72e5, 216e5, 432e5];
    const least = (this.to - this.from) / (this.width - gutter) * 110;
    const step = steps.find(s => s >= least) ?? Math.ceil(least / 864e5) * 864e5;
    const [from, to] = step >= 864e5 ? [0, 10] : step >= 72e5 ? [5, 16] : [11, step >= 6e4 ? 16 : step >= 1e3 ? 19 : 23];
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      const x = Math.round(this.x(time)) + .5;
      this.back.append(shape('line', {x1: x, x2: x, y1: 0, y2: this.y - 4, class: 'grid'}));
      if (x < this.width - 30) this.text(x, this.y + 10, timePart(time, from, to), '', 'middle');
    }
    this.text(0, this.y + 10, 'UTC');
    for (const f of this.washes) this.back.append(this.box(f.first, f.last ?? f.first, 4, this.y - 8, 'wash ' + f.level, 6));
    fill(this.svg, {viewBox: `0 0 ${this.width} ${this.y + 16}`}, []);
  }

  followPointer() {
    const cursor = shape('line', {y1: 0, y2: this.y - 4, class: 'cursor', visibility: 'hidden'});
    const hide = () => { tip.hidden = true; cursor.setAttribute('visibility', 'hidden'); };
    this.add(cursor);
    this.svg.addEventListener('pointerleave', hide);
    this.svg.addEventListener('pointermove', event => {
      const bounds = this.svg.getBoundingClientRect(), x = (event.clientX - bounds.left) * this.width / bounds.width;
      const index = Math.floor((this.from + (x - gutter) / (this.width - gutter) * (this.to - this.from) - this.start) / this.step);
      const i = this.intervals[index];
      if (!i || x < gutter) return hide();
      fill(cursor, {x1: x, x2: x, visibility: 'visible'}, []);
      showTip(event, [`${this.clock(this.start + index * this.step)}, for ${duration(this.step)}`, counted(i.exchanges ?? 0, 'exchange'),
        `${size(i.bytes_written ?? 0)} written, ${size(i.bytes_read ?? 0)} read`,
        i.max_ms && `Latency ${duration(i.mean_ms ?? 0)} on average, ${duration(i.max_ms)} at most`, i.problems && counted(i.problems, 'error')]);
    });
  }
}

/** coarsened merges intervals until each has a few pixels, so that sparse traffic reads as a level. */
function coarsened(timeline, most) {
  const factor = [1, 2, 3, 4, 5, 6, 10, 20].find(f => timeline.intervals.length / f <= most) ?? 30;
  const intervals = [];
  timeline.intervals.forEach((from, i) => {
    const to = intervals[Math.floor(i / factor)] ??= {};
    for (const name of ['exchanges', 'bytes_written', 'bytes_read', 'problems', 'timed']) to[name] = (to[name] ?? 0) + (from[name] ?? 0);
    to.total = (to.total ?? 0) + (from.mean_ms ?? 0) * (from.timed ?? 0);
    to.mean_ms = to.timed ? to.total / to.timed : 0;
    to.max_ms = Math.max(to.max_ms ?? 0, from.max_ms ?? 0);
  });
  return {...timeline, intervals, interval_ms: timeline.interval_ms * factor};
}

function timelineSection(report) {
  if (!report.summary.first || report.summary.source === 'cluster') return '';
  const card = element('div', {class: 'card chart'});
  const groups = report.groups.filter(g => g.lanes).sort((a, b) => b.rebalances - a.rebalances);
  let generosity = 1;

  function draw() {
    const width = Math.max(card.clientWidth - 32, 560);
    const chart = new Chart({summary: report.summary, timeline: coarsened(report.timeline, (width - gutter) / 8)}, width);
    const rate = name => i => i[name] * 1000 / chart.step;
    chart.marks('Impacts', report.impacts);
    chart.marks('Findings', report.findings);
    chart.plot('Exchanges', [{tone: 'quiet', value: rate('exchanges')}], n => number(n) + '/s', {height: 40});
    chart.plot('Records', [{name: 'written', tone: 'info', value: rate('bytes_written')}, {name: 'read', tone: 'good', value: rate('bytes_read')}], n => size(n) + '/s');
    chart.plot('Latency', [{name: 'slowest', tone: 'violet', pale: true, value: i => i.max_ms}, {name: 'mean', tone: 'violet', value: i => i.mean_ms}], duration, {bars: true, logarithmic: true});
    chart.plot('Errors', [{tone: 'error', value: i => i.problems}], n => `${number(n)} in ${duration(chart.step)}`, {bars: true, height: 36});
    const shown = groups.slice(0, groupsAtFirst * generosity), most = lanesAtFirst * generosity;
    shown.forEach(group => chart.lanes(group, most));
    chart.axis();
    chart.followPointer();
    const cut = shown.length < groups.length || shown.some(g => g.lanes.length > most);
    card.replaceChildren(chart.svg, cut ? button('Show more groups and members', () => { generosity *= 4; draw(); }, {class: 'more'}) : '');
  }

  addEventListener('resize', draw);
  queueMicrotask(draw);
  const legend = 'Latency leaves out Fetch, ShareFetch and JoinGroup, which wait on purpose.' + (groups.length ? ' In a group, amber is a rebalance and a dot is a member leaving.' : '');
  return section('Timeline', element('div', {class: 'head'}, element('h2', {}, 'Timeline'), element('span', {class: 'soft'}, legend)), card);
}

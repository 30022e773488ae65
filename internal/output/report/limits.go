package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/journey"
	"kafkatap/internal/bounded/budget"
)

// maxLimitNotes bounds the kinds of thing that events may say were left out.
const maxLimitNotes = 64

// limitedTable is what all tables have, whatever their rows.
type limitedTable interface {
	forgetBefore(millis int64) int
	// note says what the table left out, or is empty.
	note(what, flag string) string
}

// namedTable is a table with the words for its rows, and the flag that raises
// its limit, if there is one.
type namedTable struct {
	limitedTable
	what, flag string
}

// growingTables are those that can be large enough to strain the budget.
func (c *Collector) growingTables() []namedTable {
	return []namedTable{
		{&c.topics, "topics", "--max-partitions"},
		{&c.partitions, "partitions", "--max-partitions"},
		{&c.offsets, "committed offsets", "--max-partitions"},
		{&c.groups, "groups", "--max-groups"},
		{&c.clients, "clients", "--max-clients"},
		{&c.flows, "pairs of a client and a topic", "--max-partitions"},
		{&c.transactions, "transactions", "--max-groups"},
		{&c.sessions, "ZooKeeper sessions", ""},
	}
}

func (c *Collector) otherTables() []namedTable {
	return []namedTable{
		{&c.impacts, "impacts", "--max-findings"},
		{&c.findings, "findings", "--max-findings"},
		{&c.sites, "broker addresses", ""},
		{&c.brokers, "brokers", ""},
		{&c.encrypted, "TLS listeners", ""},
		{&c.apis, "rows of the API table", ""},
		{&c.apiErrors, "kinds of error in the API table", ""},
		{&c.deliveries, "rows of the write-to-read latency", ""},
		{&c.taps, "taps", ""},
	}
}

// Tick implements event.Consumer. It forgets the oldest rows when memory is short.
func (c *Collector) Tick(time.Time) {
	before, due := c.follower.Cutoff()
	if !due {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.growingTables() {
		budget.Forgot(t.forgetBefore(before.UnixMilli()))
	}
	// What waits to be read is the cheapest to lose.
	if followed := c.meter.Partitions(); followed > 0 {
		budget.Forgot(followed)
		c.meter = journey.NewMeter(c.delivered)
		c.limits.get("writes", c.now).value = "memory was short, so the write-to-read latency misses some records: " + budget.Advice
	}
	for key, r := range c.named {
		if r.seen == forgottenMark {
			delete(c.named, key)
		}
	}
}

// leftOut keeps what an event says of a limit.
func (c *Collector) leftOut(e *event.Event) {
	c.limits.get(clip(e.LeftOut), c.now).value = clipTo(e.Reason, 1000)
}

func (c *Collector) noteLimits(b *builder) {
	for _, r := range c.limits.rows {
		if r.value != "" {
			b.note("%s%s.", strings.ToUpper(r.value[:1]), r.value[1:])
		}
	}
	for _, t := range append(c.growingTables(), c.otherTables()...) {
		if note := t.note(t.what, t.flag); note != "" {
			b.note("%s", note)
		}
	}
	if note := c.meter.Note(); note != "" {
		b.note("%s", note)
	}
	if c.history.forgotten > 0 {
		b.note("The member lanes leave out their %s oldest changes. This limit is fixed.", number(c.history.forgotten))
	}
	if c.notableDropped > 0 {
		b.note("The list of notable events leaves out the %s oldest, though the tables count them. This limit is fixed.", number(c.notableDropped))
	}
}

// note gives no count of what is missing: a row that is forgotten may come back,
// and be forgotten again.
func (t *table[K, V]) note(what, flag string) string {
	kept := number(int64(len(t.rows)))
	switch {
	case t.lackedMemory:
		return fmt.Sprintf("Memory was short, so the report lists only %s %s, and their counts may be too low: %s.", kept, what, budget.Advice)
	case t.forgotten == 0:
		return ""
	}
	remedy := ". This limit is fixed."
	if flag != "" {
		remedy = ": raise " + flag + "."
	}
	return fmt.Sprintf("There were more than %s %s. The report keeps the %s %s, and their counts may be too low%s",
		number(int64(t.limit)), what, kept, cmp.Or(t.keeps, "most recent"), remedy)
}

// What a row costs in a snapshot: its copy, its part of the Report, and the maps
// that join them.
const (
	smallRowBytes = 450
	largeRowBytes = 1000
	apiRowBytes   = 8 << 10
)

// growth follows the cost of a snapshot. Tables that are filling fast must not find
// their room taken by one.
type growth struct {
	cost int
	at   time.Time
}

// ahead returns by how much the cost may rise in the next second.
func (g *growth) ahead(cost int, now time.Time) int {
	perSecond := float64(cost-g.cost) / max(now.Sub(g.at).Seconds(), 1)
	*g = growth{cost: cost, at: now}
	return max(int(perSecond), 0)
}

// SnapshotWithinBudget is Snapshot for a tap that is left running. Where there is
// no room for all of it, the large tables are left out. The caller must call
// release when it has done with the report.
func (c *Collector) SnapshotWithinBudget() (r *Report, release func()) {
	c.mu.Lock()
	cost := smallRowBytes*(len(c.partitions.rows)+len(c.offsets.rows)+len(c.flows.rows)) +
		largeRowBytes*(len(c.topics.rows)+len(c.groups.rows)+len(c.clients.rows)+len(c.transactions.rows)+len(c.sessions.rows)) +
		apiRowBytes*(len(c.apis.rows)+len(c.deliveries.rows))
	cost += c.growth.ahead(cost, time.Now())
	c.mu.Unlock()
	if budget.TakeOrCollect(cost) {
		return c.Snapshot(), func() { budget.Give(cost) }
	}
	r = c.snapshot(c.copy(false))
	r.Summary.Checked = Checked{
		Verdict:    "Progress is not summed up, because memory is short.",
		NoFindings: r.Summary.Checked.NoFindings,
	}
	r.Summary.Notes = append(r.Summary.Notes, "Memory is short, so this report leaves out the topics, groups, clients and transactions: "+budget.Advice+".")
	return r, func() {}
}

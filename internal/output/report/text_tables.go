package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// tabulate makes a table of the first items. If some must be cut, the urgent
// ones come first.
func tabulate[T any](t *textWriter, title, headings string, items []T, urgent func(x, y T) int, cells func(T) []string) textTable {
	table := textTable{title: title, headings: strings.Split(headings, "|"), total: len(items)}
	if len(items) > t.Rows && urgent != nil {
		items = slices.SortedStableFunc(slices.Values(items), urgent)
	}
	for _, item := range items[:min(len(items), t.Rows)] {
		table.rows = append(table.rows, cells(item))
	}
	return table
}

// cluster names a cluster only where there is a choice.
func (t *textWriter) cluster(id string) string { return onlyIf(len(t.Summary.Clusters) > 1, id) }

// traffic blanks a count that the source cannot give.
func (t *textWriter) traffic(cell string) string {
	return onlyIf(t.Summary.Source != Cluster && t.Summary.Exchanges > 0, cell)
}

func onlyIf(condition bool, cell string) string {
	if !condition {
		return ""
	}
	return cell
}

func aboveZero[T int | int64](n T) string { return onlyIf(n > 0, number(n)) }

func (t *textWriter) brokers() textTable {
	troubled := func(b *Broker) bool { return b.State != "" && b.State != "answering" }
	return tabulate(t, "BROKERS", "cluster|>id|address|rack|release|state|>leads|>holds|>requests|>errors|>failed dials", t.Brokers,
		func(x, y *Broker) int { return trueFirst(troubled(x), troubled(y)) },
		func(b *Broker) []string {
			state := strings.TrimPrefix(spaced(b.State)+onlyIf(b.Controller, ", controller"), ", ")
			return []string{t.cluster(b.ClusterID), exact(b.BrokerID), b.Address, b.Rack, b.Release, state, aboveZero(b.Leads), aboveZero(b.Holds),
				t.traffic(number(b.Count)), t.traffic(number(b.Errors)), aboveZero(b.FailedConnections)}
		})
}

func (t *textWriter) topics() textTable {
	moved := func(records, bytes int64) string { return onlyIf(bytes > 0, number(records)+" ("+size(bytes)+")") }
	table := tabulate(t, "TOPICS", "cluster|topic|>partitions|>records written|>records read|writers|readers", t.shownTopics(),
		func(x, y *Topic) int {
			return cmp.Or(cmp.Compare(y.BytesWritten+y.BytesRead, x.BytesWritten+x.BytesRead), trueFirst(y.isInternal(), x.isInternal()))
		},
		func(topic *Topic) []string {
			return []string{t.cluster(topic.ClusterID), topic.name() + onlyIf(topic.Deleted, " (deleted)"), aboveZero(len(topic.Partitions)),
				moved(topic.RecordsWritten, topic.BytesWritten), moved(topic.RecordsRead, topic.BytesRead), text.Listed(topic.Writers, 3), text.Listed(topic.Readers, 3)}
		})
	var idle []string
	for _, topic := range t.Topics {
		if t.isFolded(topic) {
			idle = append(idle, topic.name())
		}
	}
	if idle != nil {
		table.footnote = text.Counted(len(idle), "idle topic") + ": " + text.Listed(idle, 5)
	}
	return table
}

// isFolded is false in a narrowed report, whose topics may have been asked for.
func (t *textWriter) isFolded(topic *Topic) bool { return topic.Idle && t.Summary.Scope == "" }

func (t *textWriter) shownTopics() []*Topic {
	return slices.DeleteFunc(slices.Clone(t.Topics), t.isFolded)
}

func (t *textWriter) encrypted() textTable {
	brokers := slices.DeleteFunc(slices.Clone(t.Brokers), func(b *Broker) bool { return b.Encrypted == nil })
	table := tabulate(t, "TLS WITHOUT KEYS", "broker|>connections|>resets|>turns|>sent|>received|>p50|>p99|>max", brokers,
		func(x, y *Broker) int { return cmp.Compare(y.Encrypted.Turns, x.Encrypted.Turns) },
		func(b *Broker) []string {
			e := b.Encrypted
			cells := []string{cmp.Or(exact(b.BrokerID), b.Address), number(e.Connections), aboveZero(e.Resets), number(e.Turns), size(e.RequestBytes), size(e.ResponseBytes)}
			return append(cells, e.Latency.percentiles()...)
		})
	table.footnote = onlyIf(len(brokers) > 0, "The times reach from what a client sent to the broker's next bytes. They include fetches that wait on purpose.")
	return table
}

func (t *textWriter) transactions() textTable {
	millis := func(n event.Opt[int64]) string {
		return onlyIf(n.Known, text.Duration(time.Duration(n.Value)*time.Millisecond))
	}
	return tabulate(t, "TRANSACTIONS", "cluster|transactional id|client|state|open since|>for|>timeout|partitions|>commits|>aborts", t.Transactions, nil,
		func(tx *Transaction) []string {
			var partitions []string
			for _, p := range tx.Partitions {
				partitions = append(partitions, fmt.Sprintf("%s-%d", p.Topic, p.Partition)+onlyIf(p.FirstOffset.Known, " at "+exact(p.FirstOffset)))
			}
			overdue := tx.TimeoutMillis.Known && tx.OpenMillis.Value > tx.TimeoutMillis.Value
			return []string{
				t.cluster(tx.ClusterID), cmp.Or(tx.TransactionalID, "(producer "+exact(tx.ProducerID)+")"), tx.ClientID, tx.State + onlyIf(overdue, ", past its timeout"),
				onlyIf(!tx.OpenSince.IsZero(), t.clock(tx.OpenSince)), millis(tx.OpenMillis), millis(tx.TimeoutMillis), text.Listed(partitions, 3),
				t.traffic(number(tx.Commits)), t.traffic(number(tx.Aborts)),
			}
		})
}

func (t *Topic) isInternal() bool { return strings.HasPrefix(t.Topic, "__") }

func (t *textWriter) partitions() textTable {
	type item struct {
		topic *Topic
		*Partition
	}
	var items []item
	for _, topic := range t.shownTopics() {
		for i := 0; i < len(topic.Partitions) && !topic.Deleted; i++ {
			items = append(items, item{topic, &topic.Partitions[i]})
		}
	}
	return tabulate(t, "PARTITIONS", "cluster|partition|>leader|replicas|in sync|>high watermark|>last stable|>leader changes|state", items,
		func(x, y item) int {
			return cmp.Or(trueFirst(x.State == "offline", y.State == "offline"), trueFirst(x.State != "", y.State != ""),
				trueFirst(x.LastStableOffset.Known, y.LastStableOffset.Known),
				trueFirst(y.topic.isInternal(), x.topic.isInternal()), cmp.Compare(y.LeaderChanges, x.LeaderChanges))
		},
		func(p item) []string {
			state := spaced(p.State) + onlyIf(len(p.AddingReplicas) > 0, " +"+ids(p.AddingReplicas)) + onlyIf(len(p.RemovingReplicas) > 0, " -"+ids(p.RemovingReplicas))
			return []string{t.cluster(p.topic.ClusterID), fmt.Sprintf("%s-%d", p.topic.name(), p.Partition.Partition), exact(p.Leader),
				ids(p.Replicas), ids(p.ISR), exact(p.HighWatermark), exact(p.LastStableOffset), aboveZero(p.LeaderChanges), state}
		})
}

func (t *textWriter) groups() textTable {
	return tabulate(t, "GROUPS", "cluster|group|type|assignor|state|>generation|>coordinator|>members|>rebalances|>lag", t.Groups,
		func(x, y *Group) int {
			return cmp.Or(cmp.Compare(y.Rebalances, x.Rebalances), cmp.Compare(y.Lag.Value, x.Lag.Value))
		},
		func(g *Group) []string {
			present := 0
			for _, m := range g.Members {
				if !m.Left {
					present++
				}
			}
			return []string{t.cluster(g.ClusterID), g.Group, g.GroupType, onlyIf(g.Protocol != g.GroupType, g.Protocol), g.State, exact(g.Generation),
				exact(g.Coordinator), onlyIf(g.GroupType != "", number(present)), aboveZero(g.Rebalances), amount(g.Lag)}
		})
}

func (t *textWriter) members() textTable {
	type item struct {
		group *Group
		*Member
	}
	var items []item
	for _, g := range t.Groups {
		for i := range g.Members {
			items = append(items, item{g, &g.Members[i]})
		}
	}
	return tabulate(t, "MEMBERS", "cluster|group|client|instance|host|assignment", items, nil, func(m item) []string {
		return []string{t.cluster(m.group.ClusterID), m.group.Group, cmp.Or(m.ClientID, m.MemberID) + onlyIf(m.Left, " (left)"), m.InstanceID, m.Host, owned(m.Assignment)}
	})
}

func (t *textWriter) offsets() textTable {
	type item struct {
		group *Group
		*Offset
	}
	var items []item
	for _, g := range t.Groups {
		for i := range g.Offsets {
			items = append(items, item{g, &g.Offsets[i]})
		}
	}
	return tabulate(t, "OFFSETS", "cluster|group|partition|>committed|>high watermark|>last stable|>lag|owner", items,
		func(x, y item) int { return cmp.Compare(y.Lag.Value, x.Lag.Value) },
		func(o item) []string {
			return []string{t.cluster(o.group.ClusterID), o.group.Group, fmt.Sprintf("%s-%d", cmp.Or(o.Topic, o.TopicID), o.Partition),
				exact(o.Committed), exact(o.HighWatermark), exact(o.LastStableOffset), amount(o.Lag), text.Listed(o.Owners, 3)}
		})
}

func (t *textWriter) clients() textTable {
	return tabulate(t, "CLIENTS", "tap|client|host|software|principal|>conns|>requests|>errors|>sent|>received", t.Clients, nil, func(c *Client) []string {
		return []string{onlyIf(len(t.Summary.Taps) > 1, c.Tap), c.ClientID, c.Host, strings.TrimSpace(c.Software + " " + c.Version), c.Principal,
			aboveZero(c.Connections), t.traffic(number(c.Count)), t.traffic(number(c.Errors)), t.traffic(size(c.RequestBytes)), t.traffic(size(c.ResponseBytes))}
	})
}

func (t *textWriter) apis() textTable {
	// Past this many brokers, an API's own rows are for its slowest.
	const mostBrokers = 3
	if t.Summary.Source == Cluster {
		return textTable{}
	}
	var rows [][]string
	waits := false
	add := func(api, broker string, calls *Calls, errors string) {
		rows = append(rows, slices.Concat([]string{api, broker, number(calls.Count)}, calls.Latency.percentiles(), []string{aboveZero(calls.Unanswered), errors}))
	}
	for _, api := range t.APIs[:min(len(t.APIs), t.Rows)] {
		name := api.API + onlyIf(api.Waits, " *")
		where := "all"
		waits = waits || api.Waits
		if len(api.Brokers) == 1 {
			where = api.Brokers[0].name()
		}
		add(name, where, &api.Calls, errorCounts(api.ErrorCounts))
		// A handful of requests says little about a broker.
		if len(api.Brokers) == 1 || api.Count < 20 {
			continue
		}
		shares := api.Brokers
		if len(shares) > mostBrokers {
			shares = slices.SortedStableFunc(slices.Values(shares), func(x, y *APIAtBroker) int { return cmp.Compare(y.p99(), x.p99()) })[:mostBrokers]
		}
		for _, share := range shares {
			add(" ", share.name()+onlyIf(len(shares) < len(api.Brokers), " (slowest)"), &share.Calls, aboveZero(share.Errors))
		}
	}
	return textTable{
		title: "LATENCY", headings: strings.Split("api|broker|>requests|>p50|>p99|>max|>unanswered|errors", "|"), rows: rows,
		total:    len(rows) + max(len(t.APIs)-t.Rows, 0),
		footnote: onlyIf(waits, "* Waits on purpose, for records or for other members: its latency is not slowness."),
	}
}

func (a *APIAtBroker) name() string { return cmp.Or(exact(a.BrokerID), a.Address) }

func (a *APIAtBroker) p99() float64 {
	if a.Latency == nil {
		return 0
	}
	return a.Latency.P99
}

func errorCounts(counts map[string]int64) string {
	names := slices.SortedFunc(maps.Keys(counts), func(x, y string) int { return cmp.Or(cmp.Compare(counts[y], counts[x]), cmp.Compare(x, y)) })
	for i, name := range names {
		names[i] = number(counts[name]) + " " + name
	}
	return text.Listed(names, 2)
}

package report

import (
	"cmp"
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/fleet"
	"kafkatap/internal/text"
)

const (
	maxSharedConnections = 50_000
	// maxViews is how many taps may see one connection.
	maxViews = 4
)

// sharedKey is a connection as any tap on its path sees it, and a kind of its events.
type sharedKey struct {
	client, broker string
	kind           event.Kind
	// block keeps apart correlation ids that are far from each other, as those
	// of the Java client's login are from the rest.
	block int32
}

// view is the stretch of a connection that one tap has shown.
type view struct {
	tap  string
	conn uint64
	// first and last are in Unix milliseconds.
	first, last     int64
	lowest, highest int32
}

// mayRepeat is true for the saved events that are counted for each connection.
func (c *Collector) mayRepeat(e *event.Event) bool {
	if c.summary.Source != Saved || e.Tap == "" || e.Client == "" {
		return false
	}
	// A proxy's own clients have the same addresses in every pod.
	if fleet.IsLoopback(e.Client) && !fleet.IsLoopback(cmp.Or(e.Broker, e.Server)) {
		return false
	}
	return e.Kind == event.Exchange || e.Kind == event.ConnectionOpen || e.Kind == event.EncryptedExchange || e.Kind == event.TLS ||
		e.Kind == event.ZooKeeperExchange
}

// isRepeat reports whether another tap has shown the same event. Correlation ids
// decide, so it does not matter whose events come first. Where they do not rise,
// the tap that showed the connection first is believed.
func (c *Collector) isRepeat(e *event.Event) bool {
	if !c.mayRepeat(e) {
		return false
	}
	now := e.Time.UnixMilli()
	id := cmp.Or(e.CorrelationID, e.Xid).Value
	tap := clip(e.Tap)
	row := c.shared.get(sharedKey{clip(e.Client), clip(cmp.Or(e.Broker, e.Server)), e.Kind, id >> 16}, now)
	// The same port may have had another connection before.
	views := slices.DeleteFunc(row.value, func(v view) bool { return v.tap == tap && v.conn != e.Conn })
	at := slices.IndexFunc(views, func(v view) bool { return v.tap == tap })
	rises := at < 0 || id > views[at].highest
	if at < 0 {
		views = append(views[max(len(views)-maxViews+1, 0):], view{tap: tap, conn: e.Conn, first: now, lowest: id, highest: id})
		at = len(views) - 1
	}
	row.value = views
	own := &views[at]
	own.last = max(own.last, now)
	own.highest = max(own.highest, id)

	skew := c.fleet.Skew.Milliseconds()
	for i, other := range views {
		isCurrent := i != at && other.first-skew <= now && now <= other.last+skew
		if isCurrent && (rises && other.lowest <= id && id <= other.highest || !rises && i < at) {
			c.repeats++
			return true
		}
	}
	return false
}

// hear notes when a saved event's tap was last heard from.
func (c *Collector) hear(e *event.Event) {
	if c.summary.Source != Saved {
		return
	}
	now := e.Time.UnixMilli()
	tap := &c.taps.get(clip(e.Tap), now).value
	tap.heard = max(tap.heard, now)
	tap.verbose = tap.verbose || e.Level == event.Debug
}

// isNews is false for a change that another tap has told, as its epoch or its
// generation shows.
func (c *Collector) isNews(number, counted event.Opt[int32]) bool {
	return len(c.taps.rows) < 2 || !number.Known || !counted.Known || number.Value > counted.Value
}

// shareIdentities lets one tap name the broker at an address for the others,
// unless two brokers were seen there.
func (b *builder) shareIdentities() {
	if len(b.taps) < 2 {
		return
	}
	for _, r := range b.sites {
		if !r.key.id.Known || r.key.address == "" {
			continue
		}
		where := site{tap: anyTap, address: r.key.address}
		key := r.key.brokerKey
		if other, claimed := b.identities[where]; claimed {
			key = key.reconcile(other)
		}
		b.identities[where] = key
	}
}

// joinTaps makes one finding of each incident that several taps saw.
func (b *builder) joinTaps(findings []*event.Event) []*event.Event {
	if b.Summary.Source != Saved {
		return findings
	}
	b.fleet.LastHeard = map[string]time.Time{}
	for _, tap := range b.taps {
		b.fleet.LastHeard[tap.key] = time.UnixMilli(tap.value.heard)
	}
	findings, b.Impacts = b.fleet.Join(findings, b.Impacts)
	if b.repeats > 0 {
		b.note("More than one tap saw the same connection, so %s did not count again.", text.Counted(b.repeats, "event"))
	}
	return findings
}

// soleTap is empty for a finding of several taps, which so comes first.
func soleTap(f *event.Event) string {
	if len(f.Taps) > 1 {
		return ""
	}
	return f.Tap
}

// findingIndex finds the finding that an event names.
type findingIndex map[diagnosisKey]*event.Event

func indexOf(findings []*event.Event) findingIndex {
	index := findingIndex{}
	for _, f := range findings {
		index[findingKey(f)] = f
		index[diagnosisKey{anyTap, f.FindingID}] = f
	}
	return index
}

// find prefers a finding of the event's own tap. One that several taps saw goes
// by the name of only one of them. It returns nil if there is none.
func (index findingIndex) find(from *event.Event, id string) *event.Event {
	if id == "" {
		return nil
	}
	if own := index[diagnosisKey{from.Tap, id}]; own != nil {
		return own
	}
	return index[diagnosisKey{anyTap, id}]
}

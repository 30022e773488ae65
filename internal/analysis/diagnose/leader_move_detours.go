package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// What a move costs its clients is mostly too short for the ledger. This file
// measures it: from a former leader's refusal to the next success.

type detourKey struct {
	partition *state.Partition
	write     bool
}

// search is one client's way to one partition's new leader.
type search struct {
	wave        *wave
	first, last state.Instant
	refusals    int64
	refusedBy   *state.Broker
}

var searchesOf = state.NewSlot[*state.Client, map[detourKey]*search]()

func (x *leaderMove) followDetours(e *event.Event, c *state.Conn) {
	for i, p := range x.Partitions {
		key := detourKey{partition: p, write: e.APIKey.Is(kafka.Produce)}
		searches := searchesOf.Value(c.Client)
		s := searches[key]
		switch code := e.Partitions[i].ErrorCode; {
		case kafka.IsLeaderError(code):
			x.refusedByFormerLeader(e, c, key)
		case code == 0 && s != nil:
			delete(searches, key)
			x.following = max(x.following-1, 0)
			x.arrived(e, c, s, key.write, e.Partitions[i].Records)
		}
	}
}

func (x *leaderMove) refusedByFormerLeader(e *event.Event, c *state.Conn, key detourKey) {
	m := open[wave](&x.base, "", e)
	searches := searchesOf.Of(c.Client)
	s := (*searches)[key]
	if s == nil || s.wave != m {
		if !x.Room(x.following, x.Limits.Partitions, "partitions in search of their leader") {
			return
		}
		if *searches == nil {
			*searches = map[detourKey]*search{}
		}
		s = &search{wave: m, first: x.At}
		(*searches)[key] = s
		x.following++
	}
	s.last = x.At
	s.refusals++
	s.refusedBy = c.Broker
	m.last = max(m.last, x.At)
	m.client = c.Client
	m.cite(state.PlaceOf(e))
	next := detour{who: c.Client.Name(), write: key.write, refusals: s.refusals, unfinished: true}
	if x.SawAll(c.Client, s.first) {
		next.length = x.At - s.first
	}
	m.detours.add(next)
}

func (x *leaderMove) arrived(e *event.Event, c *state.Conn, s *search, write bool, records int64) {
	// A fetch waits for records, by default up to this long, and that is no stall.
	const usualWait = 500 * time.Millisecond
	end := x.At
	if !write {
		end = choose(records > 0, min(end, c.Sent+usualWait), c.Sent)
	}
	next := detour{who: c.Client.Name(), write: write, refusals: s.refusals, length: max(end-s.first, 0)}
	// A client that comes back after a silence was served where the tap cannot see.
	elsewhere := s.refusedBy == c.Broker && c.Sent-s.last > 2*noticeableStall
	if elsewhere || !x.SawAll(c.Client, s.first) {
		next.length = 0
	}
	s.wave.last = max(s.wave.last, x.At)
	s.wave.cite(state.PlaceOf(e))
	s.wave.detours.add(next)
}

// review forgets the searches of waves that are over.
func (x *leaderMove) review() {
	if x.suspected == 0 {
		x.following = 0
	}
}

// detour is how long a client could not write, or read.
type detour struct {
	who      string
	write    bool
	refusals int64
	// length is 0 if it is not known.
	length time.Duration
	// unfinished is true if the client had not got through when this was noted.
	unfinished bool
}

// detours keeps the longest detour of the few clients that waited longest.
type detours []detour

func (ds *detours) add(next detour) {
	i := slices.IndexFunc(*ds, func(d detour) bool { return d.who == next.who && d.write == next.write })
	switch {
	case i < 0:
		*ds = append(*ds, next)
	case next.length >= (*ds)[i].length || (*ds)[i].unfinished && !next.unfinished && (*ds)[i].length < noticeableStall:
		(*ds)[i] = next
	}
	slices.SortStableFunc(*ds, func(a, b detour) int { return cmp.Compare(b.length, a.length) })
	*ds = (*ds)[:min(len(*ds), maxNames)]
}

func (ds detours) longest() time.Duration {
	if len(ds) == 0 {
		return 0
	}
	return ds[0].length
}

func (ds detours) unfinished() bool {
	return slices.ContainsFunc(ds, func(d detour) bool { return d.unfinished })
}

func (ds detours) String() string {
	var told []string
	for _, d := range ds {
		said := d.who + " was refused " + times(d.refusals)
		if !d.unfinished {
			said += choose(d.write, " and wrote again", " and read again") + when(d.length > 0, " after "+text.Duration(d.length))
		} else if d.length > 0 {
			said += " in " + text.Duration(d.length) + ", and was not seen to get through"
		}
		told = append(told, said)
	}
	return strings.Join(told, "; ")
}

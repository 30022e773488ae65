package state

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"kafkatap/internal/bounded"
	"kafkatap/internal/bounded/budget"
)

// Limit bounds a table. Past it, a thing is still diagnosed as far as a single
// event allows.
type Limit struct {
	Most int
	// flag raises Most. It is empty for a limit that is fixed.
	flag string
	// yields is true for a table that takes no more while memory is short.
	yields bool
}

// Fixed is a limit that is far above what any cluster needs.
func Fixed(most int) Limit { return Limit{Most: most} }

// Times returns a limit for something of which each thing has several.
func (l Limit) Times(n int) Limit {
	l.Most = min(l.Most, math.MaxInt/n) * n
	return l
}

// Limits are those that the user can set.
type Limits struct{ Partitions, Groups, Clients, Findings Limit }

// NewLimits takes the default for a number that is 0.
func NewLimits(partitions, groups, clients, findings int) Limits {
	return Limits{
		Partitions: Limit{cmp.Or(partitions, bounded.DefaultMaxPartitions), "--max-partitions", true},
		Groups:     Limit{cmp.Or(groups, bounded.DefaultMaxGroups), "--max-groups", true},
		Clients:    Limit{cmp.Or(clients, bounded.DefaultMaxClients), "--max-clients", true},
		Findings:   Limit{cmp.Or(findings, bounded.DefaultMaxFindings), "--max-findings", false},
	}
}

const (
	maxClusters = 1 << 10
	// maxBrokers bounds the brokers, and their addresses.
	maxBrokers = 1 << 16
	// connsPerClient is an average.
	connsPerClient = 4
)

// Room reports whether one more fits under a limit, and says so if not.
func (s *State) Room(have int, limit Limit, what string) bool {
	const reminder, assured = 10 * time.Minute, 1000
	if have < limit.Most && (have < assured || !limit.yields || !budget.Full()) {
		return true
	}
	if last, hit := s.limitsHit[what]; hit && s.Now-last < reminder {
		return false
	}
	s.limitsHit[what] = s.Now
	switch {
	case have < limit.Most:
		s.onLimit(what, fmt.Sprintf("memory is short, so new %s are left out of the findings for now: %s", what, budget.Advice))
	case limit.flag == "":
		s.onLimit(what, fmt.Sprintf("more than %d %s; the others are left out of the findings, and this limit is fixed", limit.Most, what))
	default:
		s.onLimit(what, fmt.Sprintf("more than %d %s; the others are left out of the findings: raise %s", limit.Most, what, limit.flag))
	}
	return false
}

// entry returns a table's entry, and whether it is new. Past the limit a new
// entry is not kept.
func entry[K comparable, V any](s *State, table map[K]*V, key K, limit Limit, what string) (value *V, isNew bool) {
	value = table[key]
	if value != nil {
		return value, false
	}
	value = new(V)
	if s.Room(len(table), limit, what) {
		table[key] = value
	}
	return value, true
}

// Shed forgets the clients, topics, groups and transactional ids that were last
// seen before a time, and returns how many went. What has a connection stays.
func (s *State) Shed(before Instant) int {
	count := func() int { return len(s.clients) + len(s.topics) + len(s.groups) + len(s.producers) }
	had := count()
	s.shedBefore = before
	s.sweep()
	s.shedBefore = 0
	if count() < had {
		// What was forgotten must not be taken for something that did not happen.
		s.lostAt = s.Now
	}
	return had - count()
}

// expendable is idle, or else old enough to be shed.
func (s *State) expendable(seen Instant) bool { return s.idle(seen) || seen < s.shedBefore }

package track

import (
	"fmt"
	"maps"
	"time"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
)

const (
	// idleExpiry is far above the 5 minutes in which every client refreshes
	// the metadata of the topics that it uses.
	idleExpiry    = 6 * time.Hour
	sweepInterval = 10 * time.Minute
)

// roomForPartition counts one more topic or partition, if it fits.
func (t *Tracker) roomForPartition() bool {
	return t.room(&t.partitionCount, t.options.MaxPartitions, "topics and partitions", "--max-partitions")
}

// roomForGroup counts one more group or member, if it fits.
func (t *Tracker) roomForGroup() bool {
	return t.room(&t.groupCount, t.options.MaxGroups, "groups and members", "--max-groups")
}

func (t *Tracker) room(count *int, limit int, what, flag string) bool {
	if *count < limit {
		*count++
		return true
	}
	if !t.limitsHit[what] {
		t.limitsHit[what] = true
		e := t.begin(event.Gap, event.Warn)
		e.Cause = event.Cause(stream.Limit)
		e.Reason = fmt.Sprintf("more than %d %s; changes to the others are not followed: raise %s", limit, what, flag)
		t.send()
	}
	return false
}

// sweep forgets what has been idle, and counts what is left.
func (t *Tracker) sweep() {
	if t.now.Sub(t.swept) < sweepInterval {
		return
	}
	t.swept = t.now
	idle := func(lastSeen time.Time) bool { return t.now.Sub(lastSeen) > idleExpiry }
	clear(t.limitsHit)
	maps.DeleteFunc(t.streaks, func(_ streakKey, s *streak) bool { return t.now.Sub(s.last) > streakPause })
	maps.DeleteFunc(t.labels, func(_ [16]byte, l *label) bool { return !l.pinned && idle(l.lastSeen) })
	t.partitionCount = 0
	t.groupCount = 0
	for _, c := range t.clusters {
		maps.DeleteFunc(c.topicsByID, func(_ [16]byte, tp *topic) bool { return idle(tp.lastSeen) })
		maps.DeleteFunc(c.topicsByName, func(_ string, tp *topic) bool { return idle(tp.lastSeen) })
		maps.DeleteFunc(c.groups, func(_ groupKey, g *group) bool { return idle(g.lastSeen) })
		for _, tp := range c.topicsByID {
			t.partitionCount += 1 + len(tp.partitions)
		}
		for _, tp := range c.topicsByName {
			if tp.id == noID {
				t.partitionCount += 1 + len(tp.partitions)
			}
		}
		for _, g := range c.groups {
			maps.DeleteFunc(g.members, func(_ string, m *member) bool { return idle(m.lastSeen) })
			t.groupCount += 1 + len(g.members)
		}
	}
}

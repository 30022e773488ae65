package track

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka"
)

var (
	// normalCourse are the errors by which the protocol moves a client along:
	// coordinators loading or moving, rebalances, sessions starting over.
	normalCourse = []int16{14, 15, 16, 27, 51, 70, 71, 78, 79, 84, 88, 106, 108, 109, 113, 122, 123}
	// newTopicErrors are normal while word of a new topic spreads.
	newTopicErrors = []int16{3, 5, 100}
)

const (
	// A normal error stops being so after this long without a success.
	persistentAfter = 30 * time.Second
	// streakPause without an error ends a streak.
	streakPause = 15 * time.Second
	// newTopicGrace is how long a topic is new.
	newTopicGrace = 5 * time.Second
	// autoCreateGrace is how long a broker may take to create a topic because
	// it was asked about.
	autoCreateGrace = 500 * time.Millisecond
	// oneCommand is how far apart the requests of one admin command may be.
	oneCommand = 5 * time.Second

	maxClients = 1 << 14
)

// streak is a run of responses with errors, to one client for one API.
type streak struct{ first, last time.Time }

type streakKey struct {
	host     netip.Addr
	clientID string
	api      int16
}

func (x *exchange) streakKey() streakKey {
	return streakKey{x.Conn.Client.Addr(), x.ClientID, x.APIKey}
}

// extendStreak returns how long the current client has been getting errors.
func (ps *problems) extendStreak(x *exchange) time.Duration {
	key := x.streakKey()
	now := x.time
	s := ps.streaks[key]
	if s == nil || now.Sub(s.last) > streakPause {
		s = &streak{first: now}
		bounded.Put(&ps.streaks, maxClients, key, s)
	}
	s.last = now
	return now.Sub(s.first)
}

// isRoutine reports whether an error is the protocol's normal course. run is how
// long the client has been getting errors.
func (ps *problems) isRoutine(x *exchange, p problem, run time.Duration, autoCreates bool) bool {
	normal := slices.Contains(normalCourse, p.code)
	switch key := x.key(); {
	case key == kmsg.ConsumerGroupDescribe && (p.code == kerr.UnsupportedVersion.Code || p.code == kerr.GroupIDNotFound.Code):
		// An admin client asks this first, and then DescribeGroups. For a classic
		// group it does so every time, however long it runs.
		return true
	case key == kmsg.ApiVersions && p.code == kerr.UnsupportedVersion.Code:
		normal = true
	case key == kmsg.ListPartitionReassignments && p.code == kerr.ClusterAuthorizationFailed.Code:
		// kafka-topics asks after it has described topics, and does without the answer.
		normal = x.time.Sub(ps.described[x.client()]) < oneCommand
	case slices.Contains(newTopicErrors, p.code):
		id, _ := kafka.ParseID(p.TopicID)
		tp := ps.topics.find(x, p.Topic, id)
		normal = tp != nil && x.time.Sub(tp.created) < newTopicGrace || autoCreates && !p.Partition.Known && run < autoCreateGrace
	}
	return normal && run < persistentAfter
}

func (x *exchange) client() identity.Client { return identity.ClientAt(x.origin.Client, x.ClientID) }

func (ps *problems) noteDescribed(x *exchange) {
	if key := x.key(); (key == kmsg.Metadata || key == kmsg.DescribeTopicPartitions) && len(x.topics) > 0 {
		bounded.Put(&ps.described, maxClients, x.client(), x.time)
	}
}

func (ps *problems) sweep(now time.Time) {
	maps.DeleteFunc(ps.described, func(_ identity.Client, at time.Time) bool { return now.Sub(at) > oneCommand })
	maps.DeleteFunc(ps.streaks, func(_ streakKey, s *streak) bool { return now.Sub(s.last) > streakPause })
}

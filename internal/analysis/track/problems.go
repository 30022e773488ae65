package track

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/schema"
)

// problem is a non-zero error code, with what it is about.
type problem struct {
	event.Subject
	code    int16
	message string
	// leader and epoch are set when the response names the current leader.
	leader, epoch event.Opt[int32]
}

// problems reports error codes, and tells the routine ones from the rest.
type problems struct {
	topics  *topics
	streaks map[streakKey]*streak
}

func (x *exchange) findProblems() {
	x.problems = x.appendProblems(x.problems, x.response, x.event.Subject, x.scrubber())
	for _, p := range x.problems {
		// A hostile response could hold thousands of different codes.
		const maxNames = 32
		if name := kafka.ErrorName(p.code); len(x.errorNames) < maxNames && !slices.Contains(x.errorNames, name) {
			x.errorNames = append(x.errorNames, name)
		}
	}
}

// appendProblems finds the error codes of a struct and of all within it. Each is about
// whatever the structs around it name.
func (x *exchange) appendProblems(found []problem, owner schema.Value, about event.Subject, scrubber redact.Scrubber) []problem {
	first := len(found)
	var current schema.Value
	for member := range owner.All() {
		switch name := member.Field.Name; {
		case member.Field.IsErrorCode():
			if code := int16(member.Int()); code != 0 {
				message := owner.Get(name[:len(name)-len("code")] + "message").Text()
				found = append(found, problem{code: code, message: scrubber.Scrub(message)})
			}
		case name == "current_leader":
			current = member
		default:
			x.noteSubject(&about, member)
		}
	}
	for i := first; i < len(found); i++ {
		p := &found[i]
		p.Subject = about
		if current.Exists() && current.Get("leader_id").Int() >= 0 {
			p.leader = event.Some(int32(current.Get("leader_id").Int()))
			p.epoch = event.Natural(int32(current.Get("leader_epoch").Int()))
		}
	}
	for member := range owner.All() {
		if member.Field.Kind == schema.Struct && member.IsArray() {
			for item := range member.All() {
				found = x.appendProblems(found, item, about, scrubber)
			}
		}
	}
	return found
}

func (ps *problems) report(x *exchange) {
	if len(x.problems) == 0 {
		if len(ps.streaks) > 0 && x.Response.Size > 0 {
			delete(ps.streaks, x.streakKey())
		}
		return
	}
	if x.isSASL() {
		return // auth tells of these
	}
	run := ps.extendStreak(x)
	autoCreates := x.key() == kmsg.Metadata && (x.APIVersion < 4 || x.request.Get("allow_auto_topic_creation").Int() != 0)
	for _, p := range x.problems {
		kind := event.APIError
		if p.Partition.Known && slices.Contains(leaderErrors, p.code) {
			kind = event.LeaderError
		}
		e := x.begin(kind, event.Warn)
		if ps.isRoutine(x, p, run, autoCreates) {
			e.Level = event.Debug
			e.Routine = true
		}
		e.Subject = p.Subject
		e.Leader = p.leader
		e.LeaderEpoch = p.epoch
		e.ControllerEpoch = x.event.ControllerEpoch
		e.ReplicaID = x.event.ReplicaID
		setError(e, p.code, p.message)
		x.send()
	}
	for _, p := range x.problems {
		ps.followHint(x, p)
	}
}

// followHint learns the leader that came with an error.
func (ps *problems) followHint(x *exchange, p problem) {
	if !p.leader.Known || !p.Partition.Known || p.Topic == kafka.MetadataLogTopic {
		return
	}
	id, _ := kafka.ParseID(p.TopicID)
	news := partitionNews{leader: p.leader, epoch: p.epoch}
	// A leader of epoch 0 has never moved: this broker has yet to hear that it is next.
	if p.code == kerr.NotLeaderForPartition.Code && x.origin.BrokerID != p.leader && !p.epoch.Is(0) {
		news.isChange = true
		news.formerLeader = x.origin.BrokerID
	}
	ps.topics.observe(x, ps.topics.get(x, p.Topic, id), p.Partition.Value, news)
}

var (
	// LEADER_NOT_AVAILABLE, NOT_LEADER_OR_FOLLOWER, FENCED_LEADER_EPOCH and
	// UNKNOWN_LEADER_EPOCH.
	leaderErrors = []int16{5, 6, 74, 75}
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
	const maxStreaks = 1 << 14
	key := x.streakKey()
	now := x.time
	s := ps.streaks[key]
	if s == nil || now.Sub(s.last) > streakPause {
		s = &streak{first: now}
		bounded.Put(&ps.streaks, maxStreaks, key, s)
	}
	s.last = now
	return now.Sub(s.first)
}

// isRoutine reports whether an error is the protocol's normal course. run is how
// long the client has been getting errors.
func (ps *problems) isRoutine(x *exchange, p problem, run time.Duration, autoCreates bool) bool {
	normal := slices.Contains(normalCourse, p.code) || x.key() == kmsg.ApiVersions && p.code == kerr.UnsupportedVersion.Code
	if slices.Contains(newTopicErrors, p.code) {
		id, _ := kafka.ParseID(p.TopicID)
		tp := ps.topics.find(x, p.Topic, id)
		normal = tp != nil && x.time.Sub(tp.created) < newTopicGrace || autoCreates && !p.Partition.Known && run < autoCreateGrace
	}
	return normal && run < persistentAfter
}

func (ps *problems) sweep(now time.Time) {
	maps.DeleteFunc(ps.streaks, func(_ streakKey, s *streak) bool { return now.Sub(s.last) > streakPause })
}

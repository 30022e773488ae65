package track

import (
	"net/netip"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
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

func (t *Tracker) findProblems() {
	c := &t.call
	t.search(c.response, c.event.Subject, c.scrubber())
	for _, p := range c.problems {
		// A hostile response could hold thousands of different codes.
		const mostNames = 32
		if name := kafka.ErrorName(p.code); len(c.errorNames) < mostNames && !slices.Contains(c.errorNames, name) {
			c.errorNames = append(c.errorNames, name)
		}
	}
}

// search finds the error codes of a struct and of all within it. Each is about
// whatever the structs around it name.
func (t *Tracker) search(owner schema.Value, about event.Subject, scrubber redact.Scrubber) {
	c := &t.call
	first := len(c.problems)
	var current schema.Value
	for member := range owner.All() {
		switch name := member.Field.Name; {
		case member.Field.IsErrorCode():
			if code := int16(member.Int()); code != 0 {
				message := owner.Get(name[:len(name)-len("code")] + "message").Text()
				c.problems = append(c.problems, problem{code: code, message: scrubber.Scrub(message)})
			}
		case name == "current_leader":
			current = member
		default:
			t.noteSubject(&about, member)
		}
	}
	for i := first; i < len(c.problems); i++ {
		p := &c.problems[i]
		p.Subject = about
		if current.Exists() && current.Get("leader_id").Int() >= 0 {
			p.leader = event.Some(int32(current.Get("leader_id").Int()))
			p.epoch = event.Natural(int32(current.Get("leader_epoch").Int()))
		}
	}
	for member := range owner.All() {
		if member.Field.Kind == schema.Struct && member.IsArray() {
			for item := range member.All() {
				t.search(item, about, scrubber)
			}
		}
	}
}

func (t *Tracker) reportProblems() {
	c := &t.call
	if len(c.problems) == 0 {
		if len(t.streaks) > 0 && c.Response.Size > 0 {
			delete(t.streaks, c.streakKey())
		}
		return
	}
	if key := kmsg.Key(c.APIKey); key == kmsg.SASLHandshake || key == kmsg.SASLAuthenticate {
		return // auth tells of these
	}
	run := t.extendStreak()
	autoCreates := kmsg.Key(c.APIKey) == kmsg.Metadata && (c.APIVersion < 4 || c.request.Get("allow_auto_topic_creation").Int() != 0)
	for _, p := range c.problems {
		kind := event.APIError
		level := t.levelOf(p, run, autoCreates)
		if p.Partition.Known && slices.Contains(leaderErrors, p.code) {
			kind = event.LeaderError
		}
		e := t.begin(kind, level)
		e.Subject = p.Subject
		e.Leader = p.leader
		e.LeaderEpoch = p.epoch
		e.ControllerEpoch = c.event.ControllerEpoch
		e.ReplicaID = c.event.ReplicaID
		setError(e, p.code, p.message)
		t.send()
	}
	for _, p := range c.problems {
		t.followHint(p)
	}
}

func setError(e *event.Event, code int16, message string) {
	if code != 0 {
		e.Error = kafka.ErrorName(code)
		e.ErrorCode = event.Some(code)
		e.ErrorMessage = message
	}
}

// followHint learns the leader that came with an error.
func (t *Tracker) followHint(p problem) {
	if !p.leader.Known || !p.Partition.Known || p.Topic == kafka.MetadataLogTopic {
		return
	}
	id, _ := kafka.ParseID(p.TopicID)
	news := partitionNews{leader: p.leader, epoch: p.epoch}
	// A leader of epoch 0 has never moved: this broker has yet to hear that it is next.
	if p.code == kerr.NotLeaderForPartition.Code && t.scene.origin.BrokerID != p.leader && !p.epoch.Is(0) {
		news.isChange = true
		news.formerLeader = t.scene.origin.BrokerID
	}
	t.observePartition(t.topic(p.Topic, id), p.Partition.Value, news)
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

func (c *call) streakKey() streakKey { return streakKey{c.Conn.Client.Addr(), c.ClientID, c.APIKey} }

// extendStreak returns how long the current client has been getting errors.
func (t *Tracker) extendStreak() time.Duration {
	const mostStreaks = 1 << 14
	key := t.call.streakKey()
	now := t.scene.time
	s := t.streaks[key]
	if s == nil || now.Sub(s.last) > streakPause {
		if len(t.streaks) >= mostStreaks {
			clear(t.streaks)
		}
		s = &streak{first: now}
		t.streaks[key] = s
	}
	s.last = now
	return now.Sub(s.first)
}

func (t *Tracker) levelOf(p problem, run time.Duration, autoCreates bool) event.Level {
	c := &t.call
	normal := slices.Contains(normalCourse, p.code) || kmsg.Key(c.APIKey) == kmsg.ApiVersions && p.code == kerr.UnsupportedVersion.Code
	if slices.Contains(newTopicErrors, p.code) {
		id, _ := kafka.ParseID(p.TopicID)
		tp := c.conn.cluster.find(p.Topic, id)
		normal = tp != nil && t.scene.time.Sub(tp.created) < newTopicGrace || autoCreates && !p.Partition.Known && run < autoCreateGrace
	}
	if normal && run < persistentAfter {
		return event.Debug
	}
	return event.Warn
}

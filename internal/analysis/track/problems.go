package track

import (
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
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
	// described holds when each client last had topics described to it.
	described map[identity.Client]time.Time
}

func (x *exchange) findProblems() {
	x.problems = x.appendProblems(x.problems, x.response, x.event.Subject, x.scrubber())
	for _, p := range x.problems {
		// A hostile response could hold thousands of different codes.
		const maxNames = 32
		if name := kafka.ErrorNameIn(x.APIKey, p.code); len(x.errorNames) < maxNames && !slices.Contains(x.errorNames, name) {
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
		switch {
		case member.Field.IsErrorCode():
			if code := int16(member.Int()); code != 0 {
				message := owner.Get(strings.TrimSuffix(member.Field.Name, "code") + "message").Text()
				found = append(found, problem{code: code, message: scrubber.Scrub(message)})
			}
		case member.Field.Name == "current_leader":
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
	ps.noteDescribed(x)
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
		// A controller's later decision may overtake an earlier one.
		isOvertaken := kafka.ErrorNameIn(x.APIKey, p.code) == kafka.StaleLeaderEpoch
		if isOvertaken || ps.isRoutine(x, p, run, autoCreates) {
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

// leaderErrors are LEADER_NOT_AVAILABLE, NOT_LEADER_OR_FOLLOWER,
// FENCED_LEADER_EPOCH and UNKNOWN_LEADER_EPOCH.
var leaderErrors = []int16{5, 6, 74, 75}

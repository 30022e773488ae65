package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

// The quiet time is just above the default max.poll.interval.ms, so that a
// member which overruns it again and again is one storm.
var _ = register[rebalanceStorm](kind{
	name: "rebalance_storm", level: event.Warn, rank: ofClient, quiet: 6 * time.Minute,
	when:   "A group of consumers has 5 rebalances, under 6 min apart, that neither scaling nor one restart of each member explains.",
	events: []event.Kind{event.Rebalance, event.MemberLeft},
})

type rebalanceStorm struct{ base }

const (
	// stormRounds is how many rebalances that lead nowhere make a storm. A member
	// that drops out and returns causes two, so this takes a third drop-out.
	stormRounds = 5
	// followUpTime is how soon the second round of a cooperative rebalance comes.
	followUpTime = 10 * time.Second
	maxLeavers   = 256
)

// storm is a group's run of rebalances. Its count includes the harmless ones.
type storm struct {
	finding
	group             *state.Group
	generation        event.Opt[int32]
	size, least, most int
	// futile counts the rounds that no scaling or restart explains, and excused
	// those still to come of members that were restarted once.
	futile, excused int
	wasFollowUp     bool
	firstLeave      state.Instant
	leavers         []leaver
	reasons         names
}

type leaver struct {
	name, host, reason string
	count              int64
}

func (l *leaver) timedOut() bool { return state.Departure{Reason: l.reason}.OverranPoll() }

func (x *rebalanceStorm) observe(e *event.Event, c *state.Conn) {
	g := x.Group(x.Cluster(e), e.Group)
	// Connect's workers rebalance for each change of a connector, and keep their tasks.
	if g.Protocol == "sessioned" || g.Protocol == "compatible" {
		return
	}
	s := open[storm](&x.base, e.Group, e)
	s.group = g
	s.origin = event.Origin{ClientID: when(s.raised(), s.origin.ClientID)}
	if e.Kind == event.MemberLeft {
		s.memberLeft(e, c != nil && s.wasPassing(x.Member(c, e.Group)))
	} else {
		s.rebalanced(e)
	}
}

func (x *rebalanceStorm) explain(i *progress.Impact, s *progress.Sign) incident {
	if i.Group == nil || s.Symptom != progress.Joining && s.Symptom != progress.Vacated {
		return nil
	}
	found := find[storm](&x.base, i.Group.Cluster, i.Group.Name)
	if found == nil || !found.alone {
		return nil
	}
	return found
}

func (s *storm) review() {
	if s.raised() {
		s.follows(s.d.findingOf(event.FindingMemberEvicted, s.cluster, s.subject))
	}
	s.finding.review()
}

// wasPassing is true of a member that came after another had left, and soon left
// too. That is no restart of the group, even if each has a name of its own.
func (s *storm) wasPassing(m *state.Member) bool {
	return s.firstLeave != 0 && m.Joined != 0 && m.Since > s.firstLeave && s.d.At-m.Since < time.Minute
}

func (s *storm) memberLeft(e *event.Event, passing bool) {
	s.firstLeave = cmp.Or(s.firstLeave, s.d.At)
	who := leaver{name: clientName(e), host: netaddr.Host(e.Client), reason: e.Reason}
	i := slices.IndexFunc(s.leavers, func(l leaver) bool { return l.name == who.name && l.host == who.host })
	if i < 0 {
		if !who.timedOut() && !passing {
			s.excused += 2
		}
		i = len(s.leavers)
		if i >= maxLeavers {
			return
		}
		s.leavers = append(s.leavers, who)
	}
	// Closing at last does not explain the times before.
	if l := &s.leavers[i]; who.timedOut() && !l.timedOut() {
		l.reason = who.reason
		l.count = 1
	} else if who.timedOut() == l.timedOut() {
		l.count++
	}
}

func (s *storm) rebalanced(e *event.Event) {
	size := len(e.Members)
	// A generation that does not rise is old news, or a group made anew.
	isNew := !s.generation.Known || e.Generation.Value > s.generation.Value
	s.generation = e.Generation
	if !isNew {
		return
	}
	followUp := !s.wasFollowUp && size == s.size && s.d.At-s.last < followUpTime && s.group.IsCooperative()
	switch {
	case s.count == 0:
		s.first = s.d.At
		s.least = size
		s.most = size
	case followUp:
	case s.excused > 0:
		s.excused--
	case size <= s.most && size >= s.least:
		s.futile++
	}
	s.size = size
	s.least = min(s.least, size)
	s.most = max(s.most, size)
	s.wasFollowUp = followUp
	s.note(e)
	s.impact += state.Millis(e.DurationMillis)
	for _, reason := range e.Reasons {
		s.reasons.add(when(s.count > 1, reason))
	}
	if s.futile >= stormRounds {
		if l := s.culprit(); l != nil {
			s.origin.ClientID = when(l.name != l.host, l.name)
		}
		s.raise()
	}
}

// culprit returns the member that left most often, or nil if none stands out.
func (s *storm) culprit() *leaver {
	var worst *leaver
	for i := range s.leavers {
		if l := &s.leavers[i]; (l.count > 1 || l.timedOut()) && (worst == nil || l.count > worst.count) {
			worst = l
		}
	}
	return worst
}

func (s *storm) describe() (msg, advice string) {
	what := s.about.Group + " rebalanced " + s.often()
	cost := when(s.impact > 0, "Rebalancing took "+text.Duration(s.impact)+" in all")
	library := s.library()
	static := when(s.group.Type != event.GroupShare, library.offer("set", instanceID))
	slower := either(library.offer("raise", pollInterval), library.offer("lower", pollRecords))
	switch l := s.culprit(); {
	case l == nil:
		return sentences(what, cost, when(len(s.reasons.list) > 0, "The members said: "+strings.Join(s.reasons.list, "; "))),
			"No member was seen to leave again and again, so look for one that crashes, is cut off or changes its subscription: the coordinator's log names it. " +
				"To ride out pauses and quick restarts, " + either("raise "+library.sessionTimeoutIn(s.group), static) + "."
	case l.timedOut():
		return sentences(what, fmt.Sprintf("%s left %s because its poll timeout expired", l.name, times(l.count)), cost),
			fmt.Sprintf("%s takes too long over the records of one poll: %s.", l.name, slower)
	default:
		return sentences(what, fmt.Sprintf("%s left %s: %s", l.name, times(l.count), cmp.Or(l.reason, "it gave no reason")), cost),
			fmt.Sprintf("Find out why %s keeps leaving. If it restarts, %s. If it is slow, %s.", l.name, either("keep one consumer open", static), slower)
	}
}

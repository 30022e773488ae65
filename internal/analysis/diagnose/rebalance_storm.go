package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/text"
)

// The quiet time is just above the default max.poll.interval.ms, so that a
// member which overruns it again and again is one storm.
var rebalanceStorm = &kind{"rebalance_storm", event.Warn, 6 * time.Minute}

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
	generation        event.Opt[int32]
	size, least, most int
	// futile counts the rounds that no scaling or restart explains, and excused
	// those still to come of members that were restarted once.
	futile, excused int
	wasFollowUp     bool
	leavers         []leaver
	reasons         names
}

type leaver struct {
	name, host, reason string
	count              int64
}

func (l *leaver) timedOut() bool {
	return strings.Contains(l.reason, "poll timeout") || strings.Contains(l.reason, "max.poll.interval")
}

func (d *diagnoser) openStorm(e *event.Event) *storm {
	s := open[storm](d, rebalanceStorm, d.cluster(e), e.Group, e)
	s.origin = event.Origin{ClientID: when(s.raised(), s.origin.ClientID)}
	return s
}

func (d *diagnoser) memberLeft(e *event.Event) {
	s := d.openStorm(e)
	who := leaver{name: clientName(e), host: netaddr.Host(e.Client), reason: e.Reason}
	i := slices.IndexFunc(s.leavers, func(l leaver) bool { return l.name == who.name && l.host == who.host })
	if i < 0 {
		if !who.timedOut() {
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

func (d *diagnoser) rebalanced(e *event.Event) {
	s := d.openStorm(e)
	size := len(e.Members)
	// A generation that does not rise is old news, or a group made anew.
	isNew := !s.generation.Known || e.Generation.Value > s.generation.Value
	s.generation = e.Generation
	if !isNew {
		return
	}
	followUp := !s.wasFollowUp && size == s.size && d.at-s.last < followUpTime && (strings.Contains(e.Protocol, "cooperative") || e.Protocol == "stream" || e.GroupType != "classic")
	switch {
	case s.count == 0:
		s.first = d.at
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
	s.impact += millis(e.DurationMillis.Value)
	for _, reason := range e.Reasons {
		s.reasons.add(when(s.count > 1, reason))
	}
	if s.futile >= stormRounds {
		if l := s.culprit(); l != nil {
			s.origin.ClientID = when(l.name != l.host, l.name)
		}
		d.raise(s)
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
	switch l := s.culprit(); {
	case l == nil:
		return sentences(what, cost, when(len(s.reasons.list) > 0, "The members said: "+strings.Join(s.reasons.list, "; "))),
			"No member was seen to leave again and again, so look for one that crashes, is cut off or changes its subscription: the coordinator's log names it. " +
				"Raise session.timeout.ms, and set group.instance.id so that a quick restart causes no rebalance."
	case l.timedOut():
		return sentences(what, fmt.Sprintf("%s left %s because its poll timeout expired", l.name, times(l.count)), cost),
			fmt.Sprintf("%s takes too long over the records of one poll. Raise its max.poll.interval.ms or lower its max.poll.records.", l.name)
	default:
		return sentences(what, fmt.Sprintf("%s left %s: %s", l.name, times(l.count), cmp.Or(l.reason, "it gave no reason")), cost),
			fmt.Sprintf("Find out why %s keeps leaving. If it restarts, keep one consumer open and set group.instance.id; if it is slow, raise max.poll.interval.ms or lower max.poll.records.", l.name)
	}
}

package zookeeper

import "slices"

// Proof is what some bytes have shown of a connection.
type Proof uint8

// The proofs.
const (
	Unproven Proof = iota
	// ByClient and ByServer say who sent the bytes.
	ByClient
	ByServer
	// Quorum is the traffic between a leader and its followers.
	Quorum
	// Election is that by which the servers choose a leader.
	Election
)

const (
	// maxUndecided bounds what a Detector holds, and maxStarts the segments in that.
	maxUndecided = 16 << 10
	maxStarts    = 128
)

// Detector looks for ZooKeeper in one side's bytes. It tries only the starts of
// segments, and believes only whole frames that end where a segment does. So it
// costs other protocols almost nothing, and is not misled by what they carry.
type Detector struct {
	held []byte
	// starts are the places in held that are still undecided.
	starts []int
	// seen counts the bytes before held, or is more than that after a gap.
	seen int
}

// Position says what is known of where some bytes stand.
type Position struct {
	// FromStart is true if the connection's opening was seen, and nothing was
	// lost since. Dialer then says that these are the dialer's bytes.
	FromStart, Dialer bool
}

// Undecided reports whether the very first bytes may still prove something.
func (d *Detector) Undecided() bool { return d.seen == 0 && len(d.starts) > 0 }

// Gap drops what was undecided.
func (d *Detector) Gap() { *d = Detector{seen: 1} }

// Feed takes the next segment.
func (d *Detector) Feed(segment []byte, at Position) Proof {
	window := segment
	if len(d.held) > 0 {
		window = append(d.held, segment...)
	}
	var undecided []int
	for i := 0; i <= len(d.starts); i++ {
		start := len(d.held)
		if i < len(d.starts) {
			start = d.starts[i]
		}
		proof, m := judge(window[start:], d.seen+start == 0, at)
		if m == Yes {
			return proof
		}
		if m == Maybe && len(window)-start <= maxUndecided && len(undecided) < maxStarts {
			undecided = append(undecided, start)
		}
	}
	first := len(window)
	if undecided != nil {
		first = undecided[0]
	}
	for i := range undecided {
		undecided[i] -= first
	}
	d.seen += first
	d.starts = undecided
	d.held = nil
	if undecided != nil {
		d.held = slices.Clone(window[first:])
	}
	return Unproven
}

// Prove is a Detector's first Feed, for a caller that holds nothing.
func Prove(segment []byte, at Position) (Proof, Match) { return judge(segment, true, at) }

type sign struct {
	proof Proof
	match func([]byte) Match
}

var (
	// A connection that is seen from its start must open as ZooKeeper's do.
	dialerOpenings   = []sign{{ByClient, MatchConnect}, {ByClient, MatchCommand}, {Election, matchElectionOpening}, {Quorum, matchQuorum}}
	listenerOpenings = []sign{{ByServer, MatchConnectReply}}
	laterPeerSigns   = []sign{{Election, matchVote}, {Quorum, matchQuorum}}
	midStreamSigns   = append([]sign{{ByClient, matchRequests}, {ByServer, matchReplies}, {ByClient, matchWholeConnect}, {ByServer, matchWholeConnectReply}}, laterPeerSigns...)
)

func judge(b []byte, first bool, at Position) (Proof, Match) {
	signs := midStreamSigns
	switch {
	case !at.FromStart:
	case !first:
		signs = laterPeerSigns
	case at.Dialer:
		signs = dialerOpenings
	default:
		signs = listenerOpenings
	}
	best := No
	for _, s := range signs {
		m := s.match(b)
		if m == Yes {
			return s.proof, Yes
		}
		best = max(best, m)
	}
	return Unproven, best
}

func matchWholeConnect(b []byte) Match      { return alone(b, MatchConnect(b)) }
func matchWholeConnectReply(b []byte) Match { return alone(b, MatchConnectReply(b)) }

// alone narrows a match to a frame that ends with b.
func alone(b []byte, m Match) Match {
	if m != Yes {
		return m
	}
	size := prefixSize + int(int32At(b, 0))
	if len(b) < size {
		return Maybe
	}
	return yesIf(len(b) == size)
}

// matchRequests asks for a request that is distinctive. A closeSession is not.
func matchRequests(b []byte) Match {
	return matchFrames(b, MatchRequest, func(frame []byte) bool {
		return (len(frame) > requestHeaderSize+4 || RequestOp(frame) == Ping) && IsRequest(frame)
	})
}

// matchReplies asks for a reply that says what it is.
func matchReplies(b []byte) Match {
	return matchFrames(b, MatchReply, func(frame []byte) bool { return LoneReplyOp(frame) != Missed })
}

// matchFrames reports whether b is whole frames that match, one of which proves it.
func matchFrames(b []byte, match func([]byte) Match, proves func(frame []byte) bool) Match {
	proven := false
	for len(b) > 0 {
		m := match(b)
		if m != Yes {
			return m
		}
		end := prefixSize + int(int32At(b, 0))
		if end > maxUndecided && end > len(b) {
			return No
		}
		if end > len(b) {
			return Maybe
		}
		proven = proven || proves(b[prefixSize:end])
		b = b[end:]
	}
	return yesIf(proven)
}

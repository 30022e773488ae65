package progress

import (
	"slices"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/state"
)

// position is where a group, or a reader without one, stands on a partition.
// A group's position passes from member to member.
type position struct {
	partition *state.Partition
	// account is who reads it or did last. It is nil while that is out of sight.
	account *account
	// group and member are nil for a reader without a group.
	group  *state.Group
	member *state.Member
	// conn is the connection on which it was last fetched.
	conn *state.Conn

	// asked is the offset of the last fetch, and next what the reader should ask
	// for after it. lastRecord is the newest that the application can have.
	asked, next, lastRecord event.Opt[int64]
	firstAsked              event.Opt[int64]
	firstAnswered           state.Instant
	// highWatermark and held are as of answered, the last success that named it.
	highWatermark int64
	held          bool
	answered      state.Instant
	resets        int
	// progressed is the last time that it is known to have moved.
	progressed  state.Instant
	behindSince state.Instant
	deliveries  rhythm
	// batch counts the records of the last delivery, and perRecord is how long the
	// reader has taken over each before it fetched again.
	batch     int64
	perRecord event.Opt[int64]
	// longestPause is the longest recent time between a delivery and the next fetch.
	longestPause time.Duration
	largeBatches int
	// longestHold is the longest wait for a transaction that ended by itself.
	longestHold time.Duration

	assignment
	commits
	replay
	jumps
	stall   *harm
	retired bool
}

// fetcher is what one connection reads.
type fetcher struct {
	positionOf map[*state.Partition]*position
	positions  []*position
	// fetched is the last successful answer, which allowed a wait of maxWait.
	fetched state.Instant
	maxWait time.Duration
	// waiting is true if a stall may be waiting for the next answer.
	waiting bool
}

var fetcherOf = state.NewSlot[*state.Conn, fetcher]()

// readership is when a partition last got a new reader.
type readership struct{ newest state.Instant }

var readershipOf = state.NewSlot[*state.Partition, readership]()

func (l *Ledger) newPosition(partition *state.Partition) *position {
	p := &position{partition: partition, resets: partition.Resets, progressed: l.state.At}
	p.retired = !l.state.Room(len(l.positions), l.state.Limits.Partitions, "pairs of reader and partition")
	if !p.retired {
		l.positions = append(l.positions, p)
	}
	return p
}

// positionFor returns the position that a connection's fetch of a partition moves, or nil.
func (l *Ledger) positionFor(f *fetcher, c *state.Conn, a *account, partition *state.Partition, offset event.Opt[int64]) *position {
	p := f.positionOf[partition]
	if p != nil && p.conn == c && p.account == a && !p.retired && (p.group != nil || p.private || len(c.Client.Memberships) == 0) {
		return p
	}
	former := p
	p = l.choosePosition(c, a, partition, offset, former)
	if p == nil || p.retired {
		return nil
	}
	if p.conn != c && p.account != a || p.conn == nil {
		readershipOf.Of(partition).newest = l.state.At
	}
	l.handTo(p, a)
	p.conn = c
	if p != former {
		if f.positionOf == nil {
			f.positionOf = map[*state.Partition]*position{}
		}
		f.positionOf[partition] = p
		if former != nil {
			f.positions = slices.DeleteFunc(f.positions, func(other *position) bool { return other == former })
		}
		f.positions = append(f.positions, p)
	}
	return p
}

func (l *Ledger) choosePosition(c *state.Conn, a *account, partition *state.Partition, offset event.Opt[int64], former *position) *position {
	own := former != nil && former.conn == c && !former.retired && (former.group == nil || former.account == a)
	m := memberReading(c.Client, partition)
	if m != nil {
		p := l.groupPosition(m.Group, partition)
		switch {
		case p.given && p.account != a && l.stillBelongsToAnother(p, m, c):
			p.interrupted = true
			return nil
		case l.sharedBy(p, c, offset):
		case own && p.conn == nil:
			// The group has only now shown itself.
			l.adopt(former, p, m)
			return former
		default:
			if own {
				l.retire(former)
			}
			p.member = m
			return p
		}
	}
	if own {
		former.private = m != nil
		return former
	}
	for _, p := range a.positions {
		if p.partition == partition && p.group == nil && !p.retired && p.conn != nil && p.conn != c && (p.stall.open() || p.next == offset || p.outOfRange) {
			return p
		}
	}
	p := l.newPosition(partition)
	p.private = m != nil
	return p
}

// stillBelongsToAnother is for a member's fetch of a partition that it was not
// given. Its fetches may outlive its assignment, and what they bring is thrown away.
func (l *Ledger) stillBelongsToAnother(p *position, m *state.Member, c *state.Conn) bool {
	ownerReads := p.conn != nil && p.conn.Client == p.account.client && c.Sent < p.answered
	// The newer protocols move partitions without a join, and are reported late.
	unchanged := m.Group.Type == event.GroupClassic && m.Active && m.Joined != 0 && m.Joined <= p.givenAt
	return c.Sent < p.givenAt+overdue || ownerReads || unchanged && p.member.Alive() && l.state.SawAll(m.Client, p.givenAt)
}

// sharedBy reports whether a group's position is somebody else's. Clients of one
// host may share an id.
func (l *Ledger) sharedBy(p *position, c *state.Conn, offset event.Opt[int64]) bool {
	other := p.conn
	if other == nil || other.Client != c.Client || other == c || other.Closed != 0 || p.stall.open() || p.givenAt > p.answered {
		return false
	}
	return other.Broker == c.Broker && l.state.At-p.answered < 2*time.Second && p.next != offset
}

// memberReading returns the one group in which a client may read a partition, or nil.
func memberReading(client *state.Client, partition *state.Partition) (found *state.Member) {
	for _, m := range client.Memberships {
		subscribes := len(m.Topics) == 0 || slices.Contains(m.Topics, partition.Topic.Label())
		known := bookOf.Value(m.Group).positionOf[partition]
		if len(m.Topics) == 0 && len(client.Memberships) > 1 {
			subscribes = known != nil
		}
		// An assignment may give a topic's id, where the subscription has its name.
		subscribes = subscribes || known != nil && known.given && known.member == m
		if !subscribes || !m.Group.IsConsumer() || m.Group.Cluster != partition.Topic.Cluster {
			continue
		}
		if found != nil && found.Active == m.Active {
			return nil
		}
		if found == nil || m.Active {
			found = m
		}
	}
	return found
}

// adopt makes a reader's own position its group's, in place of one that was never fetched.
func (l *Ledger) adopt(own, blank *position, m *state.Member) {
	own.group = m.Group
	own.member = m
	own.assignment = blank.assignment
	if blank.committed.Known {
		own.committed = blank.committed
		own.advanced = blank.advanced
	}
	l.retire(blank)
	l.book(m.Group).put(own)
}

// adoptFetched is for a member that commits a partition which it fetched before
// its group showed itself. It returns the group's position.
func (l *Ledger) adoptFetched(blank *position, a *account, m *state.Member) *position {
	for _, own := range a.positions {
		if own.partition == blank.partition && own.group == nil && !own.private && !own.retired && memberReading(a.client, own.partition) == m {
			l.adopt(own, blank, m)
			return own
		}
	}
	return blank
}

func (l *Ledger) handTo(p *position, a *account) {
	if p.account != a && a != nil && !p.retired && !slices.Contains(a.positions, p) {
		a.positions = append(a.positions, p)
	}
	p.account = a
}

// retire stops following a position.
func (l *Ledger) retire(p *position) {
	p.retired = true
	l.end(p.stall)
	l.end(p.commitStall)
	l.end(p.repeating)
}

// redirected lets go of a reader that goes on at a follower, which may be out of sight.
func (l *Ledger) redirected(e *event.Event) {
	partition := l.state.PartitionOf(e)
	for _, p := range l.account(l.state.Client(e)).positions {
		if p.partition == partition {
			p.elsewhere = true
		}
	}
}

func (l *Ledger) stallReader(p *position, since state.Instant, threshold time.Duration) *harm {
	if !p.stall.open() {
		p.stall = l.readerHarm(event.ImpactReadStall, p, since, threshold)
	}
	return p.stall
}

func (l *Ledger) readerHarm(kind event.FindingKind, p *position, since state.Instant, threshold time.Duration) *harm {
	h := l.suspect(kind, p.account, since, threshold)
	h.partition = p.partition
	h.group = p.group
	return h
}

// sign is one that the position itself shows.
func (p *position) sign(symptom Symptom) Sign {
	sign := Sign{Symptom: symptom, Conn: p.conn, Partition: p.partition, Member: p.member, Offset: p.offset().Value, Target: p.partition.End.Value, Place: p.place}
	if p.conn != nil {
		sign.Broker = p.conn.Broker
	}
	return sign
}

// offset is the first record that the reader has not been sent.
func (p *position) offset() event.Opt[int64] {
	if p.next.Known && p.resets == p.partition.Resets {
		return p.next
	}
	return p.committed
}

package stream

import (
	"net/netip"
	"time"
)

// Sink receives the connections of one source.
//
// A capture calls it from one goroutine. The proxy calls it from many, but
// never calls one Stream from two goroutines at once. A source that numbers its
// packets in Mark.Packet never calls Tick during another call.
type Sink interface {
	// Open announces a connection, or an attempt at one. The Stream gets
	// exactly one Close.
	Open(info Info, at Mark) Stream
	// Note reports something that belongs to no connection.
	Note(note Note, at Mark)
	// Tick says that time has passed, so that silence can be noticed.
	Tick(now time.Time)
}

// Stream receives one connection's bytes, in order within each direction.
type Stream interface {
	// Data delivers the next bytes from one side. They are borrowed until
	// the call returns.
	Data(from Side, data []byte, at Mark)
	// Gap says that the next size bytes from one side were not seen. A size
	// of zero means that their number is not known.
	Gap(from Side, size int64, cause Cause, at Mark)
	// Note reports a fact about the connection.
	Note(note Note, at Mark)
	// Close is the last call.
	Close(end End, at Mark)
}

// Side is one end of a connection: an index into Info.Addrs.
type Side uint8

// The two ends. Info.FromStart says whether the names are known to be true.
const (
	Dialer Side = iota
	Listener
)

// Other returns the opposite end.
func (s Side) Other() Side { return s ^ 1 }

// Mark says when and where something was seen.
type Mark struct {
	Time time.Time
	// Packet is the frame number that Wireshark shows, or 0 without packets.
	Packet uint64
	// File is set only when several files are read together.
	File string
}

// Info describes a connection.
type Info struct {
	// Addrs is indexed by Side. The listener's is invalid when its name did
	// not resolve.
	Addrs [2]netip.AddrPort
	// FromStart is true when the opening was seen. Otherwise the sides are
	// arbitrary, and the first bytes may be the middle of a message.
	FromStart bool
	// Target is the host:port that was dialled, when the source knows it.
	Target string
	// Expected is true when the user named the listener as one to decode, so
	// that the sides are true and the content need not prove itself.
	Expected bool
	// PID and Process name the local process that holds an end, if that is known.
	PID     int
	Process string
}

// Cause says why bytes were not seen.
type Cause string

// The causes of a gap.
const (
	PacketLoss Cause = "packet_loss"
	SnapLength Cause = "snaplen"
	JoinedLate Cause = "joined_late"
	Overload   Cause = "overload"
	Limit      Cause = "limit"
	// NetworkLoss is bytes that did not reach the receiver either.
	NetworkLoss Cause = "network_loss"
)

// Ending says how a connection ended.
type Ending string

// The endings. The last four are attempts that never became a connection.
const (
	// Closed is a FIN or a reset from End.By.
	Closed Ending = "closed"
	// Abandoned means that the source stopped watching: the capture ended,
	// the connection idled out or was evicted, or the proxy shut down.
	Abandoned Ending = "abandoned"
	Refused   Ending = "refused"
	TimedOut  Ending = "timeout"
	DNSFailed Ending = "dns"
	TLSFailed Ending = "tls"
)

// Failed reports whether the connection was never established.
func (e Ending) Failed() bool { return e != Closed && e != Abandoned }

// End describes the end of a connection.
type End struct {
	How Ending
	// By sent the first FIN or reset. It is valid when How is Closed.
	By Side
	// Reset is true when that first word was a reset.
	Reset bool
	// Detail is the cause of a failure in words, when the source has them.
	Detail string
}

// Note is a fact that is not bytes. Exactly one field is set, and its target
// is never changed afterwards. A receiver ignores the kinds it does not know.
type Note struct {
	TLS    *TLS
	Lookup *Lookup
	Loss   *Loss
	Fault  *Fault

	Delivery         *Delivery
	Network          *Network
	HandshakeFailure *HandshakeFailure
	// HalfClosed is the End that Close will have. It comes, with the mark of the
	// FIN, when the other side has been silent since but may still answer.
	HalfClosed *End
	// Encrypted is set if its Bytes are not zero. It is a value because it comes
	// with every segment.
	Encrypted Encrypted
}

// TLS says that a connection is encrypted. It comes before any decrypted byte.
type TLS struct {
	// Client is the side that sent the ClientHello.
	Client Side
	// JoinedLate is true when no ClientHello was seen, so that Client is arbitrary.
	JoinedLate bool
	// Version is "1.2" or "1.3", for example. It is empty when no ServerHello
	// was seen.
	Version    string
	ServerName string
	// Protocols are the application protocols offered through ALPN.
	Protocols []string
	// Answered is true when the other side spoke TLS too.
	Answered  bool
	Decrypted bool
	// Reason says why the connection is not decrypted.
	Reason string
}

// Encrypted stands for application data in a TLS connection that is not
// decrypted. It comes after the TLS note.
type Encrypted struct {
	From Side
	// Bytes is the size on the wire, with the records' overhead.
	Bytes int64
}

// HandshakeFailure says why a TLS handshake failed. It comes at the connection's end.
type HandshakeFailure struct {
	// From sent the alert, or else closed the connection.
	From Side
	// Alert is the name that the RFCs give it, or empty if none could be read.
	Alert string
	// Detail says in words what happened.
	Detail string
}

// Delivery says what acknowledgements show of the bytes that each Side has
// sent. It holds until the next one, and is current at each Tick and at Close.
// At a Tick it leaves out the last half second.
type Delivery struct {
	// UnackedSince is zero if the receiver's host has acknowledged everything.
	// Otherwise it has acknowledged what was sent before that time.
	UnackedSince [2]time.Time
	// Lost is true if the rest is known not to have arrived.
	Lost [2]bool
	// Unseen is true if bytes may have arrived that the Stream has not had.
	Unseen [2]bool
}

// Trouble is a kind of delay that TCP shows.
type Trouble string

// The kinds of trouble.
const (
	// Retransmission is a run of segments that had to be sent again.
	Retransmission Trouble = "retransmission"
	// ZeroWindow is a receiver that has stopped reading.
	ZeroWindow Trouble = "zero_window"
	// SlowSegment says that the next Data left only once the small segment
	// before it was acknowledged, as with Nagle's algorithm.
	SlowSegment Trouble = "slow_segment"
)

// Network describes trouble on a connection. It comes once the trouble has
// lasted a second, and when the trouble or the connection ends.
type Network struct {
	Trouble Trouble
	// From sent the segments or the zero window.
	From     Side
	First    time.Time
	Duration time.Duration
	// Count is how many segments were seen to be sent again, and Bytes the
	// size of the largest. While there are none, Bytes is the size of the hole.
	Count, Bytes int64
	Recovered    bool
}

// Lookup is the answer to a DNS query for a host's addresses.
type Lookup struct {
	Client netip.Addr
	Name   string
	Addrs  []netip.Addr
	// Failure is NXDOMAIN, SERVFAIL or REFUSED, or empty.
	Failure string
}

// Loss is traffic lost outside any one connection, such as kernel drops.
type Loss struct {
	Cause   Cause
	Packets int64
	Bytes   int64
	// Detail says in words what was lost.
	Detail string
}

// Fault is a failure that the proxy injected on purpose. It comes before the
// response that it concerns.
type Fault struct {
	// Kind is the fault's name, such as "delay".
	Kind string
	// Spec is the fault as the user wrote it.
	Spec string
	// Detail says in words what was done.
	Detail        string
	CorrelationID int32
}

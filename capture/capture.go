package capture

import (
	"cmp"
	"io"
	"net/netip"
	"os"
	"time"

	"kafkatap/decode/stream"
)

// The types that a Sink is written with.
type (
	// Sink receives the connections of a capture.
	Sink = stream.Sink
	// Stream receives one connection's bytes.
	Stream = stream.Stream
	// Side is one end of a connection.
	Side = stream.Side
	// Mark says when and where something was seen.
	Mark = stream.Mark
	// Info describes a connection.
	Info = stream.Info
	// Cause says why bytes were not seen.
	Cause = stream.Cause
	// Ending says how a connection ended.
	Ending = stream.Ending
	// End describes the end of a connection.
	End = stream.End
	// Note is a fact that is not bytes.
	Note = stream.Note
	// Lookup is the answer to a DNS query.
	Lookup = stream.Lookup
	// Loss is traffic lost outside any one connection.
	Loss = stream.Loss
)

// The sides, causes and endings that a capture reports.
const (
	Dialer   = stream.Dialer
	Listener = stream.Listener

	PacketLoss = stream.PacketLoss
	SnapLength = stream.SnapLength
	JoinedLate = stream.JoinedLate
	Overload   = stream.Overload
	Limit      = stream.Limit

	Closed    = stream.Closed
	Abandoned = stream.Abandoned
	Refused   = stream.Refused
	TimedOut  = stream.TimedOut
)

// The limits that apply when Options leaves them zero.
const (
	// DefaultMaxConnections is several times what a busy broker serves, and
	// costs about 30 MiB when reached.
	DefaultMaxConnections = 1 << 16
	// DefaultMaxReorderBytes holds five of Linux's largest default windows.
	DefaultMaxReorderBytes = 32 << 20
	// DefaultIdleTimeout is well above the ten minutes after which a broker
	// closes an idle connection itself, so that those closes are seen.
	DefaultIdleTimeout = time.Hour
)

// PortRange is the ports from First to Last, both included.
type PortRange struct{ First, Last uint16 }

// Options tunes a capture. The zero value reads every TCP connection.
type Options struct {
	// Ports keeps only the connections whose listener is on one of these
	// ports, and marks them Info.Expected.
	Ports []PortRange
	// Hosts keeps only the connections with an end in one of these networks.
	Hosts []netip.Prefix

	// MaxConnections bounds the connections followed at once. Past it the
	// oldest unanswered attempt is dropped, or else the longest idle
	// connection, and a Loss says so.
	MaxConnections int
	// MaxReorderBytes bounds the memory, over all connections, of segments
	// that wait for earlier ones. Past it the oldest hole becomes a gap.
	MaxReorderBytes int
	// IdleTimeout is the silence, in the capture's own time, after which a
	// connection is abandoned.
	IdleTimeout time.Duration

	// Stdin is what the path "-" reads. The default is os.Stdin.
	Stdin io.Reader
	// StdinName, if set, names Stdin in messages and in Mark.File.
	StdinName string
	// OnSecrets receives the TLS key logs stored in a pcapng file. The bytes
	// are borrowed until it returns.
	OnSecrets func(keyLog []byte)
	// Progress is told the bytes read so far, and the size of all the files.
	// The total is 0 when one of them is a pipe.
	Progress func(done, total int64)
	// Idle is called before waiting on a pipe or an interface, so that the
	// caller can flush its output.
	Idle func()
}

func (o Options) withDefaults() Options {
	o.MaxConnections = cmp.Or(max(o.MaxConnections, 0), DefaultMaxConnections)
	o.MaxReorderBytes = cmp.Or(max(o.MaxReorderBytes, 0), DefaultMaxReorderBytes)
	o.IdleTimeout = cmp.Or(max(o.IdleTimeout, 0), DefaultIdleTimeout)
	if o.Stdin == nil {
		o.Stdin = os.Stdin
	}
	if o.OnSecrets == nil {
		o.OnSecrets = func([]byte) {}
	}
	if o.Progress == nil {
		o.Progress = func(int64, int64) {}
	}
	if o.Idle == nil {
		o.Idle = func() {}
	}
	return o
}

func (o *Options) hasPort(port uint16) bool {
	for _, r := range o.Ports {
		if r.First <= port && port <= r.Last {
			return true
		}
	}
	return false
}

func (o *Options) hasHost(addr netip.Addr) bool {
	for _, network := range o.Hosts {
		if network.Contains(addr) {
			return true
		}
	}
	return false
}

// Stats counts what a capture held.
type Stats struct {
	Packets int64
	// Connections counts the calls of Sink.Open.
	Connections int64
	Skipped     Skipped
	// Dropped counts the packets that the kernel could not hand to Live.
	Dropped int64
	// Notes are sentences for the user, such as that a file was cut short.
	Notes []string
}

// Skipped counts the packets that reached no Stream, by reason. Bare
// acknowledgements and retransmissions are not among them.
type Skipped struct {
	// NotTCP is other protocols, apart from DNS answers that became a Lookup.
	NotTCP int64
	// Filtered is what Ports and Hosts left out.
	Filtered int64
	// LinkType is packets from an interface of a kind that cannot be read.
	LinkType int64
	// Malformed is packets whose headers are cut short or make no sense.
	Malformed int64
	// Fragments is the pieces of IP packets that never became whole.
	Fragments int64
	// Late is data that came after its receiver had closed or reset the
	// connection, or that lies before the point at which its connection was joined.
	Late int64
}

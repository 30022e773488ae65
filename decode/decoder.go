package decode

import (
	"cmp"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/wire"
)

// The types with which bytes are fed to a Decoder.
type (
	// Info describes a connection.
	Info = stream.Info
	// Stream receives one connection's bytes.
	Stream = stream.Stream
	// Mark says when and where something was seen.
	Mark = stream.Mark
	// Side is one end of a connection.
	Side = stream.Side
	// End describes the end of a connection.
	End = stream.End
	// Note is a fact that is not bytes.
	Note = stream.Note
	// Cause says why bytes were not decoded.
	Cause = stream.Cause
)

// The two ends of a connection.
const (
	Dialer   = stream.Dialer
	Listener = stream.Listener
)

// Handler receives what a Decoder finds. Either function may be nil. Their
// arguments are borrowed until they return. They are called from the goroutine
// that fed the bytes or the time, so a proxy calls them concurrently.
type Handler struct {
	Exchange func(*Exchange)
	Notice   func(*Notice)
}

// Options are a Decoder's limits. Past any of them it reports a gap and goes on.
type Options struct {
	// MaxFrameBytes is the largest frame that is believed. The default is
	// 128 MiB, a little over a broker's own limit of 100 MiB.
	MaxFrameBytes int
	// MaxBufferedBytes bounds what all connections together hold of unfinished
	// frames and waiting requests. The default is 128 MiB, or MaxFrameBytes
	// if that is more.
	MaxBufferedBytes int
	// MaxWaiting is how many requests may wait for responses on one
	// connection. The default is 4096: clients keep 5 or so in flight, and
	// librdkafka at times a few thousand.
	MaxWaiting int
	// KeepRecords keeps whole frames. Without it, large Produce requests and
	// Fetch responses are skimmed: see Frame.Skimmed.
	KeepRecords bool
}

// The limits that apply when Options leaves them zero.
const (
	DefaultMaxFrameBytes = 128 << 20
	DefaultMaxWaiting    = 4096
)

// maxKnownBrokers only limits a shortcut: others are recognised by content.
const maxKnownBrokers = 1 << 16

// Decoder decodes the connections of one source. Different connections may be
// fed concurrently.
type Decoder struct {
	handler Handler
	options Options

	lastConnID atomic.Uint64
	// buffered counts towards MaxBufferedBytes, and probed towards maxProbedBytes.
	buffered, probed atomic.Int64

	mu                  sync.RWMutex
	brokers, zooKeepers map[netip.AddrPort]bool

	watchlist watchlist
}

// New returns a Decoder.
func New(handler Handler, options Options) *Decoder {
	if handler.Exchange == nil {
		handler.Exchange = func(*Exchange) {}
	}
	if handler.Notice == nil {
		handler.Notice = func(*Notice) {}
	}
	options.MaxFrameBytes = cmp.Or(options.MaxFrameBytes, DefaultMaxFrameBytes)
	options.MaxBufferedBytes = cmp.Or(options.MaxBufferedBytes, max(options.MaxFrameBytes, DefaultMaxFrameBytes))
	options.MaxWaiting = cmp.Or(options.MaxWaiting, DefaultMaxWaiting)
	return &Decoder{handler: handler, options: options, brokers: map[netip.AddrPort]bool{}, zooKeepers: map[netip.AddrPort]bool{}}
}

// Open starts on a connection. The Stream must not be used after its Close.
func (d *Decoder) Open(info Info, at Mark) Stream {
	c := connections.Get().(*connection)
	*c = connection{decoder: d, info: info, opened: at, lastActive: at.Time, spare: c.spare}
	if at.Packet == 0 {
		// Only a source without packets may tick from another goroutine.
		return (*lockedConnection)(c)
	}
	return c
}

// Note passes a fact on to the handler, in its place among the others.
func (d *Decoder) Note(note Note, at Mark) {
	d.notify(Notice{Kind: Noted, At: at, Note: note})
}

// Tick reports the requests that are Waiting, and passes the time on to the
// handler. It never waits for a connection that is being fed.
func (d *Decoder) Tick(now time.Time) {
	d.reviewWatched(now)
	d.notify(Notice{Kind: Ticked, At: Mark{Time: now}})
}

var notices = sync.Pool{New: func() any { return new(Notice) }}

func (d *Decoder) notify(notice Notice) {
	lent := notices.Get().(*Notice)
	*lent = notice
	d.handler.Notice(lent)
	notices.Put(lent)
}

func (d *Decoder) isBroker(addr netip.AddrPort) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.brokers[addr]
}

func (d *Decoder) rememberBroker(addr netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.brokers) < maxKnownBrokers {
		d.brokers[addr] = true
	}
}

// charge counts bytes as buffered. If they do not fit it counts nothing, and
// returns the limit that they would pass.
func (d *Decoder) charge(bytes int) (limit string) {
	switch {
	case d.buffered.Add(int64(bytes)) > int64(d.options.MaxBufferedBytes):
		limit = "too many bytes of unfinished frames and waiting requests are held: raise Options.MaxFrameBytes"
	case !budget.Take(bytes):
		limit = "there is no memory to hold the frame: " + budget.Advice
	default:
		return ""
	}
	d.buffered.Add(-int64(bytes))
	return limit
}

func (d *Decoder) release(bytes int) {
	d.buffered.Add(-int64(bytes))
	budget.Give(bytes)
}

// handOver is release for a frame that goes on, to wait or to the handler.
func (d *Decoder) handOver(bytes int) {
	d.buffered.Add(-int64(bytes))
	if bytes > wire.OwnedAbove {
		budget.HandOver(bytes)
	} else {
		budget.Give(bytes)
	}
}

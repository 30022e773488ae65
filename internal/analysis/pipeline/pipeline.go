package pipeline

import (
	"fmt"
	"sync"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/bounded/budget"
)

// Pace says what a source does when tracking falls behind.
type Pace int

const (
	// Waits is for files, of which nothing may be lost.
	Waits Pace = iota
	// Drops is for live traffic, which must not be held up.
	Drops
)

// FrameConsumer is a consumer that also wants the bytes of exchanges.
type FrameConsumer interface {
	// Frames lends an exchange, secrets and all, until its event has been sent.
	Frames(x *decode.Exchange)
	// ZooKeeperFrames gives one with ZooKeeper for good. Its event may come after later ones.
	ZooKeeperFrames(x *decode.Exchange)
}

// Pipeline carries one source's traffic to a consumer of events.
type Pipeline struct {
	options Options
	pace    Pace
	tracker *track.Tracker
	// frames is nil unless the consumer wants them.
	frames FrameConsumer
	done   chan struct{}
	// poisoned holds the connections whose tracking panicked.
	poisoned map[*decode.Conn]bool

	mu sync.Mutex
	// changed is signalled when a batch is queued or finished.
	changed *sync.Cond
	parser  decode.Parser
	filling *batch
	queued  []*batch
	spare   []*batch
	// backlog is the size of the batches that are queued or being tracked, but
	// for their large frames.
	backlog, large int
	closed         bool
	shedder
	// reportedShed sums what the shedder has reported.
	reportedShed int64
}

// New returns a Pipeline that will call out from a goroutine of its own.
func New(out event.Consumer, options Options) *Pipeline {
	p := &Pipeline{
		options:  options,
		tracker:  analysis(out, options),
		done:     make(chan struct{}),
		filling:  &batch{},
		poisoned: map[*decode.Conn]bool{},
	}
	p.frames, _ = out.(FrameConsumer)
	p.changed = sync.NewCond(&p.mu)
	return p
}

// Start must come before any traffic, and be followed by Close.
func (p *Pipeline) Start(pace Pace) {
	p.pace = pace
	go p.run()
}

// Sink is where the source writes. keys may be nil. Call it once.
func (p *Pipeline) Sink(keys *tlsdecrypt.KeyLog) stream.Sink {
	return decoding(decode.Handler{Exchange: p.exchange, Notice: p.notice}, keys, p.options)
}

// Flush sends on what has been decoded so far. A source calls it before it waits.
func (p *Pipeline) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handOver()
}

// Seed has seed called on the tracking goroutine, before any traffic that
// comes later is tracked. It may be called from any goroutine.
func (p *Pipeline) Seed(seed func(*track.Tracker)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.filling.seeds = append(p.filling.seeds, seed)
}

// Close waits until everything has been tracked and the consumer has ended.
func (p *Pipeline) Close() {
	p.mu.Lock()
	p.reportShed()
	p.handOver()
	p.closed = true
	p.changed.Broadcast()
	p.mu.Unlock()
	<-p.done
}

func (p *Pipeline) exchange(x *decode.Exchange) {
	if id := p.options.IgnoredClientID; id != "" && x.ClientID == id {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pace == Drops && p.shed(x) {
		return
	}
	p.filling.addExchange(x)
	// A file's goroutine has time to spare. A live source's must get back to its traffic.
	if p.pace == Waits {
		p.filling.readAhead(&p.parser)
	}
	if p.filling.size() >= batchBytes {
		p.handOver()
	}
}

func (p *Pipeline) notice(n *decode.Notice) {
	if id := p.options.IgnoredClientID; id != "" && n.Kind == decode.Waiting && n.Request != nil && n.Request.ClientID == id {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pace == Drops && p.isFlooded() && n.Kind != decode.Closed {
		if n.Kind != decode.Ticked {
			p.count(n.At, 0)
		}
		return
	}
	if n.Kind == decode.Ticked {
		p.reportShed()
	}
	p.filling.addNotice(n)
	// A live source's ticks are what bounds the delay of its events.
	if p.filling.size() >= batchBytes || p.pace == Drops && n.Kind == decode.Ticked {
		p.handOver()
	}
}

func (p *Pipeline) handOver() {
	if p.filling.size() == 0 {
		return
	}
	p.queued = append(p.queued, p.filling)
	p.backlog += p.filling.small()
	p.large += p.filling.large
	budget.Force(p.filling.small())
	if n := len(p.spare); n > 0 {
		p.filling = p.spare[n-1]
		p.spare = p.spare[:n-1]
	} else {
		p.filling = &batch{}
	}
	p.changed.Broadcast()
	for p.pace == Waits && p.backlog+p.large > waitingBacklog {
		p.changed.Wait()
	}
}

func (p *Pipeline) run() {
	defer close(p.done)
	afterBatch := p.tracker.KeepWithinBudget
	if p.pace == Waits {
		pauser := budget.StartPauser()
		defer pauser.Stop()
		afterBatch = pauser.CollectIfDue
	}
	for b := p.take(nil); b != nil; b = p.take(b) {
		for _, seed := range b.seeds {
			seed(p.tracker)
		}
		for b.next < len(b.order) {
			p.track(b)
		}
		afterBatch()
	}
	p.tracker.End()
}

// take gives back a finished batch, and waits for the next or the end.
func (p *Pipeline) take(finished *batch) *batch {
	p.mu.Lock()
	defer p.mu.Unlock()
	if finished != nil {
		p.backlog -= finished.small()
		p.large -= finished.large
		budget.Give(finished.size())
		finished.reset()
		if len(p.spare) < waitingBacklog/batchBytes {
			p.spare = append(p.spare, finished)
		}
		p.changed.Broadcast()
	}
	if len(p.queued) == 0 && p.options.Drained != nil {
		p.mu.Unlock()
		p.options.Drained()
		p.mu.Lock()
	}
	for len(p.queued) == 0 {
		if p.closed {
			return nil
		}
		p.changed.Wait()
	}
	b := p.queued[0]
	p.queued = append(p.queued[:0], p.queued[1:]...)
	return b
}

// track goes through a batch until its end or a panic, which costs only the
// rest of that connection's exchanges.
func (p *Pipeline) track(b *batch) {
	var conn *decode.Conn
	var at *decode.Mark
	defer func() {
		if cause := recover(); cause != nil {
			if conn != nil {
				p.poisoned[conn] = true
			}
			p.tracker.Notice(&decode.Notice{Kind: decode.Unframed, Conn: conn, At: *at, Detail: fmt.Sprint("a bug in kafkatap ends the observing of this connection: ", cause)})
		}
	}()
	for b.next < len(b.order) {
		x, n := b.take()
		if x == nil {
			conn = n.Conn
			at = &n.At
			if len(p.poisoned) > 0 && n.Kind == decode.Closed {
				delete(p.poisoned, conn)
			}
			if p.frames != nil && n.Kind == decode.ZooKeeperExchange {
				p.frames.ZooKeeperFrames(n.Request)
			}
			p.tracker.Notice(n)
		} else {
			conn = x.Conn
			at = &x.Request.At
			if len(p.poisoned) == 0 || !p.poisoned[conn] {
				p.trackExchange(x, b.takenBodies())
			}
		}
	}
}

func (p *Pipeline) trackExchange(x *decode.Exchange, bodies *track.Bodies) {
	if p.frames != nil {
		p.frames.Frames(x)
	}
	p.tracker.ExchangeWith(x, bodies)
}

package capture

import (
	"fmt"
	"net/netip"
	"time"
)

const tickInterval = 100 * time.Millisecond

// place is a Mark in a form that is cheap to keep.
type place struct {
	time   int64
	packet uint64
	file   string
}

func (p *place) mark() Mark {
	return Mark{Time: time.Unix(0, p.time).UTC(), Packet: p.packet, File: p.file}
}

// moment is a reading of the engine's two clocks: time, and packets seen.
type moment struct {
	clock   time.Duration
	packets int64
}

// engine turns packets into calls of a Sink. Files and interfaces share it.
type engine struct {
	sink  Sink
	opts  Options
	stats Stats
	// ignore, if set, leaves out a connection by its two ends.
	ignore func(a, b netip.AddrPort) bool

	// current is the segment being read. Its place is that of the last packet.
	current segment
	// dialled is that of the last packet.
	dialled string

	// clock is the time that has passed. It drives every timer, and unlike
	// packet times it never steps back.
	clock, nextSweep time.Duration
	// latest and previous are times given to advance, and ticked the last Tick.
	latest, previous, ticked int64

	table
	reorder
	fragments fragments

	// snapped counts the segments whose data the snap length cut.
	snapped int64
	// evicted counts the connections dropped since the last report of them.
	evicted      int64
	nextEviction time.Duration
}

func newEngine(sink Sink, opts Options) *engine {
	e := &engine{sink: sink, opts: opts.withDefaults()}
	e.waiting.lane = waitingLane
	e.active.lane = activeLane
	e.conns = make(map[flow]*conn)
	e.fragments.byKey = make(map[datagramKey]*datagram)
	return e
}

func (e *engine) now() moment { return moment{e.clock, e.stats.Packets} }

// present is the place of what a timer finds: the latest time and packet.
func (e *engine) present() place {
	at := e.current.at
	at.time = e.latest
	return at
}

func (e *engine) packet(p *packet, file string) {
	e.stats.Packets++
	e.advance(p.time)
	at := &e.current.at
	at.time = p.time
	at.packet = p.number
	at.file = file
	e.dialled = p.dialled
	if !p.link.supported() {
		e.stats.Skipped.LinkType++
		return
	}
	e.dissect(p)
}

// advance moves the clock to a packet's time, and runs the timers.
func (e *engine) advance(now int64) {
	const second, year = int64(time.Second), int64(365 * 24 * time.Hour)
	switch {
	case e.latest == 0:
		e.latest = now
	case now >= e.latest:
		e.clock += time.Duration(min(now-e.latest, year))
		e.latest = now
	case now < e.latest-second && now > e.previous:
		// Time stepped back and runs on from there. The cap keeps two
		// interleaved clocks from expiring every connection.
		e.clock += time.Duration(min(now-e.previous, second))
	}
	e.previous = now
	if e.clock >= e.nextSweep && e.latest > 0 {
		e.sweep()
	}
}

func (e *engine) sweep() {
	e.nextSweep = e.clock + tickInterval
	e.expireHoles()
	e.reviewActive()
	e.expireConns()
	e.reportEvictions()
	if e.latest-e.ticked >= int64(tickInterval) {
		e.ticked = e.latest
		e.sink.Tick(time.Unix(0, e.latest).UTC())
	}
}

// reportEvictions speaks at most once in ten seconds, so a flood is a few lines.
func (e *engine) reportEvictions() {
	if e.evicted == 0 || e.clock < e.nextEviction {
		return
	}
	e.sink.Note(Note{Loss: &Loss{
		Cause:  Limit,
		Detail: fmt.Sprintf("stopped following %d of the oldest connections and attempts, to stay within the limit of %d", e.evicted, e.opts.MaxConnections),
	}}, e.current.at.mark())
	e.evicted = 0
	e.nextEviction = e.clock + 10*time.Second
}

// finish delivers what is still held and closes every stream.
func (e *engine) finish() Stats {
	for e.waiting.first != nil {
		e.flush(e.waiting.first, PacketLoss)
	}
	for e.attempts.first != nil {
		e.abandon(e.attempts.first)
	}
	for _, list := range []*list{&e.closing, &e.open} {
		for list.first != nil {
			e.abandon(list.first)
		}
	}
	e.expireFragments(e.clock)
	e.nextEviction = 0
	e.reportEvictions()
	if e.snapped > 0 {
		e.stats.Notes = append(e.stats.Notes, fmt.Sprintf("The snap length cut the data of %d of the packets: record without tcpdump's -s to keep it.", e.snapped))
	}
	return e.stats
}

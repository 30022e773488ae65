package capture

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"time"
)

// DefaultBufferBytes rides out a stall of a quarter of a second at 1 Gbit/s.
const DefaultBufferBytes = 32 << 20

// LiveOptions tunes Live. Ports and Hosts are also applied in the kernel.
// Stdin, StdinName, OnSecrets and Progress are not used.
type LiveOptions struct {
	Options
	// Interface is a name from Interfaces. The default is AnyInterface.
	Interface string
	// Promiscuous also captures frames meant for other hosts, as a mirror
	// port needs. It requires a named Interface.
	Promiscuous bool
	// Count stops the capture after that many packets. Zero is no limit.
	Count int64
	// BufferBytes is the size of the ring that the kernel fills.
	BufferBytes int
	// Save names a pcapng file for the packets. Only its owner may read it,
	// since packets hold passwords.
	Save string
	// Ignore leaves out a connection, such as one of the caller's own. The two
	// ends come in either order.
	Ignore func(a, b netip.AddrPort) bool
	// Started is called once packets are being captured.
	Started func()
}

// Live sends the TCP connections on a network interface to sink, until ctx is
// cancelled, which is not an error. It needs Linux and CAP_NET_RAW. Packets
// that the kernel drops are reported as a Loss.
func Live(ctx context.Context, sink Sink, opts LiveOptions) (Stats, error) {
	opts.Interface = cmp.Or(opts.Interface, AnyInterface)
	ring, err := openRing(&opts)
	if err != nil {
		return Stats{}, err
	}
	defer ring.close()
	l := listener{ring: ring, engine: newEngine(sink, opts.Options), count: opts.Count}
	l.engine.ignore = opts.Ignore
	if opts.Save != "" {
		if l.saver, err = newSaver(opts.Save, opts.Interface); err != nil {
			return Stats{}, err
		}
	}
	if opts.Started != nil {
		opts.Started()
	}
	err = l.run(ctx)
	l.reportDrops()
	return l.engine.finish(), cmp.Or(err, l.saver.close())
}

// handOver is the longest that the kernel keeps a packet before it passes on
// a block that is not full.
const handOver = 25 * time.Millisecond

type listener struct {
	ring   *ring
	engine *engine
	saver  *saver
	count  int64
	packet packet
}

func (l *listener) run(ctx context.Context) error {
	for checked := time.Now(); ctx.Err() == nil && !l.counted(); {
		if !l.block() {
			l.engine.opts.Idle()
			l.saver.flush()
			ready, err := l.ring.wait(tickInterval)
			if err != nil {
				return err
			}
			if !ready {
				// Stay behind any packets that the kernel still has.
				l.engine.current.at.time = time.Now().Add(-2 * handOver).UnixNano()
				l.engine.advance(l.engine.current.at.time)
			}
		}
		if err := l.saver.failure(); err != nil {
			return err
		}
		if time.Since(checked) >= time.Second {
			checked = time.Now()
			l.reportDrops()
		}
	}
	if l.counted() {
		return nil
	}
	// Take in what was on the wire before the cancellation.
	if err := l.ring.stop(); err != nil {
		return err
	}
	time.Sleep(3 * handOver)
	for more := true; more; {
		more = l.block()
	}
	return nil
}

func (l *listener) counted() bool { return l.count > 0 && l.engine.stats.Packets >= l.count }

// block takes one block of packets, and reports whether there was one.
func (l *listener) block() bool {
	return l.ring.read(&l.packet, func() {
		if !l.counted() {
			l.saver.write(&l.packet)
			l.engine.packet(&l.packet, "")
		}
	})
}

func (l *listener) reportDrops() {
	if dropped := l.ring.dropped(); dropped > 0 {
		l.engine.stats.Dropped += dropped
		l.engine.sink.Note(Note{Loss: &Loss{
			Cause: Overload, Packets: dropped,
			Detail: fmt.Sprintf("the kernel dropped %d packets because they were not read fast enough", dropped),
		}}, l.engine.current.at.mark())
	}
}

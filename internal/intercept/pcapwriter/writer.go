package pcapwriter

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/gopacket/layers"

	"kafkatap/decode/stream"
)

// item is a piece of a connection, or its end.
type item struct {
	frame
	flow *flow
	from stream.Side
	// next is each side's sequence number before this piece.
	next [2]uint32
	at   time.Time
	data []byte
	end  *stream.End
}

// writer turns items into packets in files, on the Recorder's goroutine.
type writer struct {
	recorder *Recorder
	files    files
	packets  packets
	// now is the latest packet's time.
	now time.Time
	// buffered counts the bytes of traffic since the last flush.
	buffered   int64
	complained time.Time
}

func (w *writer) write(it *item) {
	size := int64(len(it.data))
	defer func() {
		if cause := recover(); cause != nil {
			w.settle(size, fmt.Errorf("a frame hit a bug in kafkatap, please report it: %v", cause))
		}
	}()
	it.blank(it.from, it.data)
	// A handshake and an ending are three packets each.
	if !w.files.fits(size + (size/segmentBytes+7)*packetOverhead + it.flow.commentBytes()) {
		w.flush()
		if err := w.files.rotate(); err != nil {
			w.settle(size, err)
			return
		}
	}
	// Readers merge files by time, so it has to rise, although connections race
	// for the queue. A step back of more than a second is the clock's.
	if at := it.at.Round(0); at.After(w.now) || w.now.Sub(at) > time.Second {
		w.now = at
	}
	if it.kind == ending {
		w.end(it)
	} else {
		w.data(it)
	}
	w.buffered += size
	if w.files.current.Full() {
		w.flush()
	}
}

func (w *writer) data(it *item) {
	f := it.flow
	peer := it.from.Other()
	w.greet(f)
	seq := it.next[it.from]
	ack := it.next[peer]
	afterHole := seq != f.written[it.from]
	for payload := range slices.Chunk(it.data, segmentBytes) {
		w.send(f, it.from, layers.TCP{Seq: seq, Ack: ack, ACK: true, PSH: true}, payload)
		seq += uint32(len(payload))
	}
	f.written[it.from] = seq
	if afterHole {
		// This tells a reader that no retransmission will fill it.
		w.send(f, peer, layers.TCP{Seq: ack, Ack: seq, ACK: true}, nil)
	}
}

func (w *writer) syn(f *flow) {
	w.send(f, stream.Dialer, layers.TCP{Seq: f.first[stream.Dialer] - 1, SYN: true, Options: synOptions}, nil)
}

// greet waits for a connection's first bytes or its end, since only then is it
// known to have been accepted.
func (w *writer) greet(f *flow) {
	if f.greeted {
		return
	}
	f.greeted = true
	client := f.first[stream.Dialer]
	broker := f.first[stream.Listener]
	w.syn(f)
	w.send(f, stream.Listener, layers.TCP{Seq: broker - 1, Ack: client, SYN: true, ACK: true, Options: synOptions}, nil)
	w.send(f, stream.Dialer, layers.TCP{Seq: client, Ack: broker, ACK: true}, nil)
}

func (w *writer) end(it *item) {
	f := it.flow
	by := it.end.By
	peer := it.end.By.Other()
	seq := it.next[by]
	ack := it.next[peer]
	switch how := it.end.How; {
	case how == stream.TimedOut:
		w.syn(f)
	case how == stream.Refused:
		w.syn(f)
		w.send(f, stream.Listener, layers.TCP{Ack: f.first[stream.Dialer], RST: true, ACK: true}, nil)
	case it.end.Reset:
		w.greet(f)
		w.send(f, by, layers.TCP{Seq: seq, Ack: ack, RST: true, ACK: true}, nil)
	case how == stream.Abandoned:
		w.greet(f)
		if it.next != f.written {
			w.send(f, by, layers.TCP{Seq: seq, Ack: ack, ACK: true}, nil)
			w.send(f, peer, layers.TCP{Seq: ack, Ack: seq, ACK: true}, nil)
		}
	default:
		w.greet(f)
		w.send(f, by, layers.TCP{Seq: seq, Ack: ack, FIN: true, ACK: true}, nil)
		w.send(f, peer, layers.TCP{Seq: ack, Ack: seq + 1, FIN: true, ACK: true}, nil)
		w.send(f, by, layers.TCP{Seq: seq + 1, Ack: ack + 1, ACK: true}, nil)
	}
}

func (w *writer) send(f *flow, from stream.Side, tcp layers.TCP, payload []byte) {
	packet, err := w.packets.build(f, from, tcp, payload)
	if err == nil {
		err = w.add(f, packet, tcp.SYN || len(payload) > 0)
	}
	w.now = w.now.Add(time.Nanosecond)
	if err != nil {
		w.recorder.dropped.Add(int64(len(payload)))
		w.fail(err)
	}
}

// add gives a connection's name with the first packet in each file from which
// a reader would follow it.
func (w *writer) add(f *flow, packet []byte, mayBegin bool) error {
	if f.name == "" || f.namedIn == w.files.opened || !mayBegin {
		return w.files.current.Add(w.now, packet, len(packet))
	}
	f.namedIn = w.files.opened
	return w.files.current.AddDialled(w.now, packet, f.name)
}

func (w *writer) flush() {
	if w.files.current != nil {
		w.settle(w.buffered, w.files.current.Flush())
		w.buffered = 0
	}
}

// settle accounts for bytes that were written, or with an error were not.
func (w *writer) settle(size int64, err error) {
	w.recorder.unwritten.Add(-size)
	if err != nil {
		w.recorder.dropped.Add(size)
		w.fail(err)
	}
}

func (w *writer) fail(err error) {
	if err != nil && w.files.Failed != nil && time.Since(w.complained) >= time.Minute {
		w.complained = time.Now()
		w.files.Failed(err)
	}
}

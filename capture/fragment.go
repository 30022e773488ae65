package capture

import (
	"bytes"
	"cmp"
	"slices"
	"time"
)

// Limits on IP reassembly. The time and the memory are Linux's own.
const (
	fragmentWait     = 30 * time.Second
	maxFragmentBytes = 4 << 20
	maxPieces        = 1024
	pieceOverhead    = 128
)

type datagramKey struct {
	src, dst address
	id       uint32
	protocol layer
}

// datagram is an IP packet of which some fragments have come.
type datagram struct {
	key    datagramKey
	since  time.Duration
	pieces []piece
	// size is known once the last fragment has come.
	size   int
	memory int
}

type piece struct {
	offset, size int
	// data is shorter than size when the snap length cut it.
	data []byte
}

// fragments joins IPv4 and IPv6 fragments. gopacket's ip4defrag has no bound on
// memory, and there is none for IPv6.
type fragments struct {
	byKey map[datagramKey]*datagram
	// queue is oldest first, and includes datagrams that were completed.
	queue  []*datagram
	memory int
}

// fragment takes in f, and replaces it with the whole packet once that is known.
func (e *engine) fragment(f *frame, id uint32, next layer, offset int, more bool) layer {
	key := datagramKey{f.src, f.dst, id, next}
	d := e.fragments.byKey[key]
	if d == nil {
		d = &datagram{key: key, since: e.clock}
		e.fragments.byKey[key] = d
		e.fragments.queue = append(e.fragments.queue, d)
	}
	size := len(f.data) + f.cut
	at, duplicate := slices.BinarySearchFunc(d.pieces, offset, func(p piece, offset int) int { return cmp.Compare(p.offset, offset) })
	if duplicate {
		return layerDone
	}
	if len(d.pieces) == maxPieces {
		return layerMalformed
	}
	d.pieces = slices.Insert(d.pieces, at, piece{offset, size, bytes.Clone(f.data)})
	d.memory += len(f.data) + pieceOverhead
	e.fragments.memory += len(f.data) + pieceOverhead
	if !more {
		d.size = offset + size
	}
	if d.complete() {
		f.data = d.join()
		f.limit(d.size)
		d.pieces = nil
		delete(e.fragments.byKey, key)
	} else {
		next = layerDone
	}
	e.expireFragments(e.clock - fragmentWait)
	return next
}

func (d *datagram) complete() bool {
	end := 0
	for _, p := range d.pieces {
		if d.size == 0 || p.offset > end {
			return false
		}
		end = max(end, p.offset+p.size)
	}
	return end >= d.size
}

// join returns the bytes up to the first that the snap length cut.
func (d *datagram) join() []byte {
	var whole []byte
	for _, p := range d.pieces {
		if overlap := len(whole) - p.offset; overlap >= 0 && overlap < len(p.data) {
			whole = append(whole, p.data[overlap:]...)
		}
	}
	return whole
}

// expireFragments forgets the datagrams begun by a time, and any over the limit.
func (e *engine) expireFragments(begun time.Duration) {
	all := &e.fragments
	for len(all.queue) > 0 {
		d := all.queue[0]
		if d.pieces != nil {
			if d.since > begun && all.memory <= maxFragmentBytes {
				return
			}
			e.stats.Skipped.Fragments += int64(len(d.pieces))
			delete(all.byKey, d.key)
		}
		all.memory -= d.memory
		all.queue[0] = nil
		all.queue = all.queue[1:]
	}
}

package zookeeper

import (
	"encoding/binary"
	"slices"

	"kafkatap/decode/stream"
)

const (
	// MaxKeptBytes is the largest frame that is read whole. It is the most that a
	// Java client accepts by default.
	MaxKeptBytes = 4 << 20
	// keptOfLarge is how much is kept of a larger one: enough for its path.
	keptOfLarge = 4 << 10
)

// Frame is a Message with its place on the wire.
type Frame struct {
	Message
	// At is where its last byte was seen. Size counts its length too, and is zero
	// for a frame that was not seen.
	At   stream.Mark
	Size int
}

// Start returns no more of a message than is kept of one that is too large.
func (m Message) Start() Message {
	return Message{Raw: m.Raw[:min(len(m.Raw), keptOfLarge)], Partial: m.Partial || len(m.Raw) > keptOfLarge}
}

// framer cuts one side's bytes into frames.
type framer struct {
	conn       *Conn
	fromServer bool
	// head holds bytes between frames: the start of a length or, while seeking,
	// the places that are still undecided.
	head []byte
	// current is the frame under way, of which missing bytes are yet to come.
	current Frame
	missing int
	charged int

	// seeking is true while the start of a frame is looked for. skipped counts the
	// bytes passed over, and cause says why.
	seeking bool
	skipped int64
	cause   stream.Cause
}

func (f *framer) data(data []byte, at stream.Mark) {
	atStart := true
	for len(data) > 0 {
		switch {
		case f.seeking:
			data = f.seek(data, atStart, at)
		case f.missing > 0:
			data = f.fill(data, at)
		default:
			data = f.begin(data, at)
		}
		atStart = false
	}
}

// begin reads a frame's length, and returns the rest of data.
func (f *framer) begin(data []byte, at stream.Mark) []byte {
	n := min(len(data), prefixSize-len(f.head))
	f.head = append(f.head, data[:n]...)
	if len(f.head) < prefixSize {
		return nil
	}
	least := requestHeaderSize
	if f.fromServer {
		least = replyHeaderSize
	}
	size, m := frameSize(f.head, least)
	f.head = f.head[:0]
	if m != Yes {
		f.conn.out.Unframed(f.fromServer, "the bytes are not the length of a ZooKeeper frame", at)
		f.startSeeking(stream.JoinedLate)
		f.skipped = prefixSize
		return data[n:]
	}
	f.current = Frame{Size: prefixSize + size, At: at}
	f.missing = size
	return data[n:]
}

// fill adds to the current frame, and returns the rest of data.
func (f *framer) fill(data []byte, at stream.Mark) []byte {
	n := min(len(data), f.missing)
	if !f.current.Partial {
		f.keep(data[:n], at)
	}
	f.advance(n, at)
	return data[n:]
}

func (f *framer) keep(data []byte, at stream.Mark) {
	c := &f.current
	c.Raw = append(c.Raw, data...)
	refusal := f.conn.out.Charge(len(data))
	if refusal == "" {
		f.charged += len(data)
	}
	if len(c.Raw) <= keptOfLarge || refusal == "" && c.Size <= prefixSize+MaxKeptBytes {
		return
	}
	c.Raw = slices.Clone(c.Raw[:keptOfLarge])
	c.Partial = true
	f.release()
	detail := "only the start of a large ZooKeeper frame is read"
	if refusal != "" {
		detail += ", because " + refusal
	}
	f.conn.out.Gap(f.fromServer, stream.Limit, int64(c.Size-prefixSize-keptOfLarge), detail, at)
}

func (f *framer) release() {
	f.conn.out.Release(f.charged)
	f.charged = 0
}

func (f *framer) advance(n int, at stream.Mark) {
	f.missing -= n
	f.current.At = at
	if f.missing == 0 {
		f.deliver()
	}
}

func (f *framer) deliver() {
	frame := f.current
	f.current = Frame{}
	f.missing = 0
	f.release()
	f.conn.frame(f.fromServer, frame)
}

// gap reports whether frames may have been lost whole.
func (f *framer) gap(size int64, cause stream.Cause) (lostFrames bool) {
	if f.missing > 0 {
		f.current.Partial = true
		if size > 0 && size <= int64(f.missing) {
			// A hole shows only with a later packet, whose time is not the frame's.
			f.advance(int(size), f.current.At)
			return false
		}
		f.deliver()
	}
	f.startSeeking(cause)
	return true
}

func (f *framer) startSeeking(cause stream.Cause) {
	f.skipped += int64(len(f.head))
	f.head = nil
	if !f.seeking {
		f.cause = cause
	}
	f.seeking = true
}

// seek returns the bytes from the first frame on, or nil if none has begun yet.
func (f *framer) seek(data []byte, atStart bool, at stream.Mark) []byte {
	segmentAt := len(f.head)
	window := data
	if segmentAt > 0 {
		window = slices.Concat(f.head, data)
	}
	f.head = nil
	for i := range window {
		m := f.conn.matchFrame(f.fromServer, window[i:], atStart && i == segmentAt)
		// A whole frame at the segment's start outweighs leftovers that it would complete.
		if m == No || m == Maybe && i < segmentAt && f.conn.matchFrame(f.fromServer, data, atStart) == Yes {
			continue
		}
		f.skipped += int64(i)
		if m == Maybe {
			f.head = slices.Clone(window[i:])
			return nil
		}
		f.seeking = false
		f.reportSkipped(at)
		return window[i:]
	}
	f.skipped += int64(len(window))
	return nil
}

func (f *framer) reportSkipped(at stream.Mark) {
	if f.skipped > 0 {
		f.conn.out.Gap(f.fromServer, f.cause, f.skipped, "skipped to reach the next frame", at)
	}
	f.skipped = 0
}

// finish accounts for what is left at the connection's end.
func (f *framer) finish(at stream.Mark) {
	left := int64(len(f.head))
	if f.missing > 0 {
		left += int64(f.current.Size - f.missing)
	}
	f.release()
	if f.seeking {
		f.skipped += left
		f.reportSkipped(at)
	} else if left > 0 {
		f.conn.out.Gap(f.fromServer, CutOff, left, "", at)
	}
}

// OnWire puts the length back before what was kept of a frame. size is that of the Frame.
func OnWire(op Op, raw []byte, size int) []byte {
	if size == 0 || op == Command {
		return raw
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(size-prefixSize)), raw...)
}

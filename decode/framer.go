package decode

import (
	"fmt"
	"slices"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
)

// framer cuts one direction of a session into frames.
type framer struct {
	session    *session
	fromBroker bool

	// prefix holds the first prefixHave bytes of the next frame's length.
	prefix     [wire.PrefixSize]byte
	prefixHave int
	// current is the unfinished frame, if there is one.
	current *assembly

	// seeker is set while the framer does not know where frames begin, for
	// the reason in lostTo.
	seeker *seeker
	lostTo Cause
	// latest is the mark of the last bytes that were skipped or left unfinished.
	latest Mark

	// The rest describes a request that is not whole yet. began is the mark of
	// its length, and announced is true once it was reported as Waiting.
	began Mark
	// quietSince is the start of the pause before it.
	quietSince time.Time
	announced  bool
	// oversized is set while the seeker passes over a request that is too large.
	oversized *oversized
}

func (f *framer) midFrame() bool { return f.current != nil || f.prefixHave > 0 }

func (f *framer) data(data []byte, at Mark) {
	if f.current != nil && !f.fromBroker && f.startsNextRequest(data) {
		f.abandon(at)
	}
	for len(data) > 0 {
		switch {
		case f.seeker != nil:
			f.latest = at
			if f.oversized != nil {
				f.oversized.add(data)
			}
			if f.seeker.feed(data, at, f.match) {
				f.resume()
			}
			return
		case f.current != nil:
			n := min(len(data), f.current.missing)
			f.add(data[:n], at)
			data = data[n:]
		default:
			data = f.begin(data, at)
		}
	}
}

// begin reads a frame's length, and returns the data that it did not use.
func (f *framer) begin(data []byte, at Mark) []byte {
	n := wire.PrefixSize - f.prefixHave
	switch {
	case len(data) < n:
		f.prefixHave += copy(f.prefix[f.prefixHave:], data)
		f.latest = at
		return nil
	case f.prefixHave == 0:
		f.prefix = [wire.PrefixSize]byte(data)
	default:
		copy(f.prefix[f.prefixHave:], data)
	}
	data = data[n:]
	f.prefixHave = 0
	switch size := int(wire.Int32(f.prefix[:])); {
	case size < 0 || size > f.session.options.MaxFrameBytes || size < f.smallest():
		f.rejectLength(size, at)
		return append(slices.Clone(f.prefix[1:]), data...)
	case size <= len(data) && (size <= skimAbove || f.session.options.KeepRecords && size <= wire.OwnedAbove):
		f.session.frame(f.fromBroker, Frame{At: at, Size: wire.PrefixSize + size, Raw: data[:size]})
		return data[size:]
	default:
		f.current = newAssembly(size)
		f.latest = at
		if !f.fromBroker && size > len(data) {
			f.beginRequest(at)
		}
		return data
	}
}

func (f *framer) smallest() int {
	switch {
	case f.session.inTokens:
		return 0
	case f.fromBroker:
		return 4
	}
	return wire.FixedHeaderSize
}

// rejectLength drops a length that cannot be, and searches from its second byte.
func (f *framer) rejectLength(size int, at Mark) {
	s := f.session
	var cause Cause
	switch {
	case f.fromBroker && !s.answered && sniff(f.prefix[:]) != speaksUnknown:
		// Closed will say that the broker speaks another protocol.
		cause = CutOff
	case size > s.options.MaxFrameBytes:
		cause = stream.Limit
		f.report(cause, 0, fmt.Sprintf("a frame claims %d bytes, more than the limit of %d: raise Options.MaxFrameBytes", size, s.options.MaxFrameBytes), at)
		if !f.fromBroker {
			// The search starts with the last three bytes of the length.
			f.oversized = &oversized{size: size, seen: 1 - wire.PrefixSize}
			f.beginRequest(at)
		}
	default:
		s.notify(Notice{Kind: Unframed, At: at, FromBroker: f.fromBroker, Detail: fmt.Sprintf("a frame cannot be %d bytes long", size)})
		cause = stream.JoinedLate
	}
	f.startSeeking(cause, 1)
}

func (f *framer) add(data []byte, at Mark) {
	a := f.current
	limit := a.add(data, f)
	if limit != "" {
		f.report(stream.Limit, int64(a.size), limit, at)
	}
	f.latest = at
	if a.missing == 0 {
		f.deliver(at)
	}
}

func (f *framer) deliver(at Mark) {
	a := f.current
	f.session.decoder.handOver(a.charged)
	f.current = nil
	if !a.lost || !f.fromBroker {
		f.session.frame(f.fromBroker, Frame{At: at, Size: wire.PrefixSize + a.size, Raw: a.kept, Partial: a.partial, Skimmed: a.skimming})
	}
	f.announced = false
	a.release()
}

func (f *framer) dropCurrent() {
	f.session.decoder.release(f.current.charged)
	f.current.release()
	f.current = nil
}

func (f *framer) gap(size int64, cause Cause, at Mark) {
	for f.seeker != nil && f.seeker.finish(size, f.match) {
		f.resume()
	}
	if f.seeker != nil {
		f.reportSkipped()
	}
	f.report(cause, size, "", at)
	f.oversized = nil
	if cause == stream.NetworkLoss {
		// What the search skips did not reach the receiver either: it is no second loss.
		cause = CutOff
	}
	skipped := int64(f.prefixHave)
	if a := f.current; a != nil {
		// A hole inside a frame costs only that frame.
		inside := size > 0 && size <= int64(a.missing)
		a.partial = true
		a.lost = a.lost || cause == CutOff
		a.holed = a.holed || cause != CutOff
		if inside && size < int64(a.missing) {
			a.missing -= int(size)
			return
		}
		f.deliver(at)
		if inside {
			return
		}
	}
	f.startSeeking(cause, skipped)
}

func (f *framer) startSeeking(cause Cause, skipped int64) {
	f.seeker = &seeker{skipped: skipped}
	f.lostTo = cause
	f.prefixHave = 0
}

func (f *framer) match(at candidate) matchResult {
	// After a hole, the first byte seen is no likelier a start than any other.
	at.first = at.first && f.lostTo == stream.JoinedLate
	if f.fromBroker {
		return f.session.matchResponse(at)
	}
	at.first = false
	return requestContext{maxSize: f.session.options.MaxFrameBytes, fromClient: true, clientID: f.session.clientID}.match(at)
}

func (f *framer) resume() {
	found := f.seeker
	f.reportSkipped()
	f.seeker = nil
	f.oversized = nil
	f.announced = false
	found.replay(f.data)
}

func (f *framer) reportSkipped() {
	if f.seeker.skipped > 0 {
		f.report(f.lostTo, f.seeker.skipped, "skipped in search of the next frame", f.latest)
	}
}

func (f *framer) report(cause Cause, bytes int64, detail string, at Mark) {
	s := f.session
	s.lossy = s.lossy || f.fromBroker && cause != CutOff && cause != stream.NetworkLoss
	s.responsesLost = s.responsesLost || f.fromBroker && cause != CutOff
	s.hadGap = s.hadGap || cause != stream.JoinedLate || s.answered
	s.unasked = idRange{}
	s.notify(Notice{Kind: Gap, At: at, FromBroker: f.fromBroker, Cause: cause, Bytes: bytes, Detail: detail})
}

// finish accounts for what is left at the end of the connection.
func (f *framer) finish(end End, at Mark) {
	for f.seeker != nil && f.seeker.finish(0, f.match) {
		f.resume()
	}
	// When only the watching ends, a request may just be under way.
	stopped := end.How == stream.Closed || at.Time.Sub(f.latest.Time) >= answerWait
	if !f.fromBroker && stopped && f.queueUnfinished() != nil {
		return
	}
	unfinished := f.prefixHave
	if a := f.current; a != nil {
		unfinished = wire.PrefixSize + a.size - a.missing
		f.dropCurrent()
	}
	switch {
	case f.seeker != nil:
		f.reportSkipped()
	case unfinished > 0:
		f.report(CutOff, int64(unfinished), "the frame was never finished", f.latest)
	}
}

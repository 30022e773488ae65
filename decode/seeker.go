package decode

import "slices"

// matchResult says whether a frame begins at some place.
type matchResult uint8

const (
	no matchResult = iota
	// maybe means that more bytes will tell.
	maybe
	yes
)

func maybeIf(condition bool) matchResult {
	if condition {
		return maybe
	}
	return no
}

func yesIf(condition bool) matchResult {
	if condition {
		return yes
	}
	return no
}

// candidate is a place where a frame might begin.
type candidate struct {
	// bytes runs from there to the end of what has arrived.
	bytes []byte
	// atStart is true at the start of a segment, where frames tend to begin,
	// and first at the very first byte that was seen.
	atStart, first bool
	// final is true when no more bytes will follow these. If that is because
	// of a gap, hole is its size.
	final bool
	hole  int64
}

type matcher func(candidate) matchResult

const (
	// smallestFrame is a length and a correlation id.
	smallestFrame = 8
	// maxUndecided keeps the search linear on input made to look promising.
	maxUndecided = 16
)

// A framer is in one of three states:
//
//	                  a length
//	between frames ──────────────> in a frame ──┐ a gap inside the frame:
//	  ^   │        <──────────────    │   ^─────┘ it goes on, as Partial
//	  │   │         its last byte     │
//	  │   │ a gap, or a length        │ a gap past its end,
//	  │   v that cannot be            │ or of unknown size
//	  └─ seeking <────────────────────┘
//	  a frame matches
//
// A connection that is joined in mid-stream starts by seeking. Each offset is
// matched as no, maybe or yes, and the bytes from the first maybe are held:
//
//	skipped │ maybe  no  no  maybe  no │ not yet scanned
//	        ^window                    ^scanned

// seeker searches a stream for the start of a frame. It holds only the bytes
// from the first place that is still undecided.
type seeker struct {
	window []byte
	// segments divides window as it arrived.
	segments []segment
	// Every offset before scanned has been tried, and is a no unless in undecided.
	scanned   int
	undecided []int
	// skipped counts the bytes before window.
	skipped int64
}

type segment struct {
	// start is negative if the segment began before the window.
	start int
	at    Mark
}

// feed reports whether a frame was found. If so, window begins with it.
func (s *seeker) feed(data []byte, at Mark, match matcher) bool {
	s.segments = append(s.segments, segment{len(s.window), at})
	s.window = append(s.window, data...)
	return s.search(candidate{}, match)
}

// finish is feed for a gap or the end: what stays undecided is skipped.
func (s *seeker) finish(hole int64, match matcher) bool {
	if s.search(candidate{final: true, hole: hole}, match) {
		return true
	}
	s.undecided = nil
	s.scanned = len(s.window)
	s.discard(len(s.window))
	return false
}

func (s *seeker) search(base candidate, match matcher) bool {
	earlier := s.undecided
	s.undecided = s.undecided[:0]
	for _, offset := range earlier {
		if s.try(offset, base, match) {
			return true
		}
	}
	for ; s.scanned+smallestFrame <= len(s.window); s.scanned++ {
		// No frame is 512 MiB long, which rules out most places at once.
		if s.window[s.scanned] < 0x20 && s.try(s.scanned, base, match) {
			return true
		}
	}
	if len(s.undecided) > 0 {
		s.discard(s.undecided[0])
	} else {
		s.discard(s.scanned)
	}
	return false
}

func (s *seeker) try(offset int, at candidate, match matcher) bool {
	at.bytes = s.window[offset:]
	at.first = offset == 0 && s.skipped == 0
	_, at.atStart = slices.BinarySearchFunc(s.segments, offset, func(seg segment, offset int) int { return seg.start - offset })
	switch match(at) {
	case yes:
		s.discard(offset)
		return true
	case maybe:
		if len(s.undecided) < maxUndecided {
			s.undecided = append(s.undecided, offset)
		}
	}
	return false
}

func (s *seeker) discard(n int) {
	if n == 0 {
		return
	}
	// A copy, so that a quiet connection does not pin a large segment.
	s.window = slices.Clone(s.window[n:])
	s.skipped += int64(n)
	s.scanned -= n
	for i := range s.undecided {
		s.undecided[i] -= n
	}
	gone := 0
	for i := range s.segments {
		s.segments[i].start -= n
		if s.segments[i].start <= 0 {
			gone = i
		}
	}
	if len(s.window) == 0 {
		gone = len(s.segments)
	}
	s.segments = slices.Delete(s.segments, 0, gone)
}

// replay gives the window back in its segments.
func (s *seeker) replay(deliver func(data []byte, at Mark)) {
	for i, seg := range s.segments {
		end := len(s.window)
		if i+1 < len(s.segments) {
			end = s.segments[i+1].start
		}
		deliver(s.window[max(seg.start, 0):end], seg.at)
	}
}

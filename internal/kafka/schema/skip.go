package schema

import "encoding/binary"

// skipper moves past what is well formed several times faster than a walker,
// because it cannot say what is wrong. A fuzz test holds the two to the same
// verdict. Its methods take an offset and return a later one, which is past the
// end of data if they failed.
type skipper struct {
	flexible bool
	summary  Summary
}

// step is a member that must be looked at, after some bytes that need not be.
type step struct {
	flatBefore int
	// unit is what each of its length counts in bytes, if that is fixed.
	unit   int
	member *Field
}

func (f *Field) planSteps() {
	for i := range f.Fields {
		member := &f.Fields[i]
		unit := 0
		switch {
		case member.Array:
			unit = member.flatSize
		case member.flatSize > 0:
			f.flatTail += member.flatSize
			continue
		case member.Kind >= String && member.Kind != Struct:
			unit = 1
		}
		f.steps = append(f.steps, step{f.flatTail, unit, member})
		f.flatTail = 0
	}
}

func (s *skipper) field(f *Field, data []byte, at int) int {
	if !f.Array {
		return s.item(f, data, at)
	}
	count, at := s.length(data, at, 4)
	s.count(f, max(count, 0))
	if f.flatSize > 0 {
		return at + max(count, 0)*f.flatSize
	}
	if f.Kind == Struct && len(f.steps) == 0 && !f.Nullable {
		// Only numbers, as long as no tagged field comes.
		if !s.flexible {
			return at + max(count, 0)*f.flatTail
		}
		for ; count > 0 && at+f.flatTail < len(data) && data[at+f.flatTail] == 0; count-- {
			at += f.flatTail + 1
		}
	}
	for ; count > 0 && at <= len(data); count-- {
		at = s.item(f, data, at)
	}
	return at
}

func (s *skipper) count(list *Field, items int) {
	if list.Kind == Struct || list.flatSize == 0 {
		s.summary.Elements += items
	} else {
		s.summary.Numbers += items
	}
}

func (s *skipper) item(f *Field, data []byte, at int) int {
	switch f.Kind {
	case Struct:
		return s.members(f, data, at)
	case String:
		size, at := s.length(data, at, 2)
		if size < 0 && !f.Nullable {
			return len(data) + 1
		}
		return at + max(size, 0)
	case Bytes, Records:
		size, at := s.length(data, at, 4)
		return at + max(size, 0)
	}
	end := at + fixedSizes[f.Kind]
	switch {
	case end > len(data):
	case f.role == errorCode && data[at]|data[at+1] != 0:
		s.summary.HasError = true
	case f.role == throttle:
		s.summary.HasThrottle = true
		s.summary.ThrottleMillis = int32(binary.BigEndian.Uint32(data[at:]))
	}
	return end
}

func (s *skipper) members(f *Field, data []byte, at int) int {
	if f.Nullable {
		at++
		if at > len(data) || int8(data[at-1]) < 0 {
			return at
		}
	}
	for _, next := range f.steps {
		at += next.flatBefore
		switch {
		case at+1 >= len(data):
		case next.unit > 0 && s.flexible && int8(data[at]) > 0:
			if next.member.Array {
				s.count(next.member, int(data[at]-1))
			}
			at += 1 + int(data[at]-1)*next.unit
			continue
		case next.member.role == errorCode && data[at]|data[at+1] == 0:
			at += 2
			continue
		}
		at = s.field(next.member, data, at)
	}
	at += f.flatTail
	switch {
	case !s.flexible:
		return at
	case at < len(data) && data[at] == 0:
		return at + 1
	}
	return s.tags(f, data, at)
}

func (s *skipper) tags(f *Field, data []byte, at int) int {
	r := Reader{Rest: data[min(at, len(data)):], Flexible: true}
	for range r.TagCount() {
		s.summary.Elements++
		tag, content := r.Tag()
		if member := f.tagged(tag); member != nil && s.field(member, content, 0) != len(content) {
			r.Fail()
		}
		if r.Failed {
			break
		}
	}
	if r.Failed {
		return len(data) + 1
	}
	return len(data) - len(r.Rest)
}

// length reads a length or a count, which takes width bytes unless it is compact.
func (s *skipper) length(data []byte, at, width int) (n, end int) {
	end = at + width
	switch {
	case s.flexible:
		r := Reader{Rest: data[min(at, len(data)):]}
		n = r.Uvarint() - 1
		end = len(data) - len(r.Rest)
		if r.Failed {
			return 0, len(data) + 1
		}
	case end > len(data):
	case width == 2:
		n = int(int16(binary.BigEndian.Uint16(data[at:])))
	default:
		n = int(int32(binary.BigEndian.Uint32(data[at:])))
	}
	if n < -1 || n > len(data)-end {
		return 0, len(data) + 1
	}
	return n, end
}

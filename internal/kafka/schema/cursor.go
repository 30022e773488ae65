package schema

// Stop says why Cursor.Advance returned.
type Stop uint8

// The stops.
const (
	// NeedMore means that all the input was used.
	NeedMore Stop = iota
	// AtRecords means that the length of a records field was just read. The
	// caller takes the next RecordsSize bytes itself, then advances again.
	AtRecords
	// AtTail means that every untagged field is behind: what follows is the
	// top-level tagged fields, or nothing in a version that has none.
	AtTail
	// Malformed means that the body does not follow the layout.
	Malformed
)

// Cursor follows a body that arrives in pieces, and keeps none of it. It does
// not know the frame's size: the caller notices a body that runs past its end.
type Cursor struct {
	// RecordsSize is valid after AtRecords: 0 for null.
	RecordsSize int
	// PrefixSize is valid after AtRecords: how many bytes the length took.
	PrefixSize int

	flexible  bool
	malformed bool
	stack     []position
	skip      int
	// number is a length of which numberBytes have been read.
	number      uint64
	numberBytes int
}

// position is how far the cursor is in one struct.
type position struct {
	of     *Field
	member int
	// items is how many of the member's items remain.
	items int
	// tagNumbers is how many varints of the tagged fields remain, two a tag.
	tagNumbers int
}

const unread = -1

// Reset puts the cursor at the start of a body.
func (c *Cursor) Reset(l *Layout) {
	*c = Cursor{flexible: l.Flexible, stack: c.stack[:0]}
	c.push(&l.root)
}

func (c *Cursor) push(f *Field) {
	c.stack = append(c.stack, position{of: f, items: unread, tagNumbers: unread})
}

// Advance uses the first n bytes of data. Call it again after AtRecords, even
// with no data, to learn whether the tail comes next.
func (c *Cursor) Advance(data []byte) (n int, stop Stop) {
	rest := data
	for stop == NeedMore && !c.malformed {
		skipped := min(c.skip, len(rest))
		rest = rest[skipped:]
		c.skip = c.skip - skipped
		progress := c.skip == 0
		if progress {
			stop, progress = c.step(&rest)
		}
		if !progress {
			break
		}
	}
	if c.malformed {
		stop = Malformed
	}
	return len(data) - len(rest), stop
}

func (c *Cursor) step(rest *[]byte) (stop Stop, progress bool) {
	at := &c.stack[len(c.stack)-1]
	if at.member == len(at.of.Fields) {
		if len(c.stack) == 1 {
			return AtTail, true
		}
		return NeedMore, c.stepTags(at, rest)
	}
	member := &at.of.Fields[at.member]
	switch {
	case at.items == unread && member.Array:
		count, ok := c.length(rest, 4)
		if ok {
			at.items = count
		}
		return NeedMore, ok
	case at.items == unread:
		at.items = 1
	case at.items == 0:
		at.member = at.member + 1
		at.items = unread
	case member.Kind < String:
		c.skip = at.items * fixedSizes[member.Kind]
		at.items = 0
	default:
		return c.stepItem(at, member, rest)
	}
	return NeedMore, true
}

func (c *Cursor) stepItem(at *position, member *Field, rest *[]byte) (stop Stop, progress bool) {
	if member.Kind == Struct {
		present := true
		if member.Nullable {
			if len(*rest) == 0 {
				return NeedMore, false
			}
			present = int8((*rest)[0]) >= 0
			*rest = (*rest)[1:]
		}
		at.items--
		if present {
			c.push(member)
		}
		return NeedMore, true
	}
	width := 4
	if member.Kind == String {
		width = 2
	}
	size, ok := c.length(rest, width)
	if !ok {
		return NeedMore, false
	}
	at.items--
	if member.Kind == Records {
		c.RecordsSize = size
		return AtRecords, true
	}
	c.skip = size
	return NeedMore, true
}

func (c *Cursor) stepTags(at *position, rest *[]byte) bool {
	if !c.flexible || at.tagNumbers == 0 {
		c.stack = c.stack[:len(c.stack)-1]
		return true
	}
	number, ok := c.uvarint(rest)
	switch {
	case !ok:
	case at.tagNumbers == unread:
		at.tagNumbers = 2 * number
	default:
		at.tagNumbers--
		if at.tagNumbers%2 == 0 {
			c.skip = number
		}
	}
	return ok
}

// length reads on in a length or a count. Null is 0.
func (c *Cursor) length(rest *[]byte, width int) (n int, ok bool) {
	if c.flexible {
		n, ok = c.uvarint(rest)
		return max(n-1, 0), ok
	}
	for ; c.numberBytes < width; c.numberBytes++ {
		if len(*rest) == 0 {
			return 0, false
		}
		c.number = c.number<<8 | uint64((*rest)[0])
		*rest = (*rest)[1:]
	}
	unused := 64 - 8*width
	n = int(int64(c.takeNumber()<<unused) >> unused)
	c.malformed = n < -1
	return max(n, 0), !c.malformed
}

func (c *Cursor) uvarint(rest *[]byte) (n int, ok bool) {
	for len(*rest) > 0 && !c.malformed {
		b := (*rest)[0]
		c.number = c.number | uint64(b&0x7f)<<(7*c.numberBytes)
		*rest = (*rest)[1:]
		c.numberBytes++
		c.malformed = c.numberBytes == 5 && b > 7
		if b < 0x80 && !c.malformed {
			return int(c.takeNumber()), true
		}
	}
	return 0, false
}

func (c *Cursor) takeNumber() uint64 {
	number := c.number
	c.PrefixSize = c.numberBytes
	c.number = 0
	c.numberBytes = 0
	return number
}

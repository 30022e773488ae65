package proxy

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"

	"kafkatap/internal/kafka/schema"
)

// hints describes the addresses of new leaders (KIP-951), which come at the end
// of a response, after any records.
type hints struct {
	// tagged is true when they are tagged field 0. Otherwise they are the last
	// field before the tagged ones.
	tagged bool

	once sync.Once
	// bodies is what comes before them, by version.
	bodies []*schema.Layout
}

func (h *hints) body(req awaited) *schema.Layout {
	h.once.Do(func() {
		all := schema.APIs()[req.key]
		fields := slices.DeleteFunc(slices.Clone(all.Response), func(f schema.Field) bool { return f.Name == "node_endpoints" })
		h.bodies = schema.Versions(fields, all.MaxVersion, true)
	})
	return h.bodies[req.version]
}

// walker finds the hints in a body that comes in pieces.
type walker struct {
	cursor schema.Cursor
	// records is how many bytes of records lie ahead.
	records int
}

func (w *walker) reset(body *schema.Layout) {
	w.cursor.Reset(body)
	w.records = 0
}

// advance returns how much of data comes before the hints, or all of it with
// errShort.
func (w *walker) advance(data []byte) (used int, err error) {
	for {
		skipped := min(w.records, len(data)-used)
		used += skipped
		w.records -= skipped
		if w.records > 0 {
			return used, errShort
		}
		n, stop := w.cursor.Advance(data[used:])
		used += n
		switch stop {
		case schema.AtRecords:
			w.records = w.cursor.RecordsSize
		case schema.AtTail:
			return used, nil
		case schema.NeedMore:
			return used, errShort
		default:
			return used, errMalformed
		}
	}
}

// ending is the end of a response, taken apart.
type ending struct {
	tagged    bool
	endpoints []byte
	// others are the other tagged fields, as they came.
	others     []byte
	otherCount uint32
	lastTag    uint32
}

var noEndpoints = []byte{1}

// rewriteHints returns a new end for a response, or nil to keep tail. With
// sameLength it pads; if the proxy's addresses do not fit it leaves the hints
// out, and the client asks for Metadata as it did before they were invented.
func (rw *rewriter) rewriteHints(h *hints, tail []byte, sameLength bool) ([]byte, error) {
	if h.tagged && string(tail) == "\x00" || !h.tagged && string(tail) == "\x01\x00" {
		return nil, nil
	}
	e, err := parseEnding(tail, h.tagged)
	if err != nil || e.endpoints == nil {
		return nil, err
	}
	f := newFinder(e.endpoints, 0, true)
	f.endpoints()
	spliced, err := rw.splice(&f)
	if spliced.with == nil {
		return nil, err
	}
	if !sameLength {
		return e.encode(spliced.with, nil), nil
	}
	for _, endpoints := range [][]byte{spliced.with, noEndpoints} {
		if out := e.encodeAtLength(endpoints, len(tail)); out != nil {
			return out, nil
		}
	}
	return nil, errMalformed
}

func (f *finder) endpoints() {
	f.each(func() {
		f.node()
		f.text() // rack
	})
}

func parseEnding(tail []byte, tagged bool) (ending, error) {
	e := ending{tagged: tagged}
	f := newFinder(tail, 0, true)
	if !tagged {
		f.endpoints()
		e.endpoints = tail[:f.offset()]
	}
	for n := f.Uvarint(); n > 0 && f.Ok(); n-- {
		from := f.offset()
		e.lastTag = f.Uvarint()
		value := f.Span(int(f.Uvarint()))
		if tagged && e.lastTag == 0 {
			e.endpoints = value
		} else if f.Ok() {
			e.others = append(e.others, tail[from:f.offset()]...)
			e.otherCount++
		}
	}
	if !f.Ok() || len(f.Src) > 0 {
		return e, errMalformed
	}
	return e, nil
}

// encode writes the ending with other endpoints. padding is a whole tagged field.
func (e *ending) encode(endpoints, padding []byte) []byte {
	count := e.otherCount
	if padding != nil {
		count++
	}
	var out []byte
	if e.tagged {
		out = kbin.AppendUvarint(out, count+1)
		out = kbin.AppendUvarint(append(out, 0), uint32(len(endpoints)))
		out = append(out, endpoints...)
	} else {
		out = kbin.AppendUvarint(append(out, endpoints...), count)
	}
	return slices.Concat(out, e.others, padding)
}

// encodeAtLength returns nil when no padding gives the length.
func (e *ending) encodeAtLength(endpoints []byte, length int) []byte {
	if out := e.encode(endpoints, nil); len(out) == length {
		return out
	}
	room := length - len(e.encode(endpoints, []byte{}))
	// Clients skip tags that they do not know. There are two, of two and three
	// bytes, since a size's own length jumps and so misses some totals.
	for _, tag := range []uint32{10_000, 20_000} {
		for sizeLen := 1; sizeLen <= 4 && tag > e.lastTag; sizeLen++ {
			size := room - kbin.UvarintLen(tag) - sizeLen
			if size >= 0 && kbin.UvarintLen(uint32(size)) == sizeLen {
				padding := kbin.AppendUvarint(kbin.AppendUvarint(nil, tag), uint32(size))
				return e.encode(endpoints, append(padding, make([]byte, size)...))
			}
		}
	}
	return nil
}

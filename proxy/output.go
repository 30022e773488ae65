package proxy

import "sync"

// scratch is a pooled buffer for the bytes that cannot go straight through.
type scratch struct{ b []byte }

// maxPooledScratch lets an unusually large buffer go back to the collector.
const maxPooledScratch = 256 << 10

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newScratch() *scratch { return scratches.Get().(*scratch) }

// free does nothing on nil.
func (s *scratch) free() {
	if s != nil && cap(s.b) <= maxPooledScratch {
		s.b = s.b[:0]
		scratches.Put(s)
	}
}

// output gathers what one read becomes, so that it takes one write. As long as
// that is one stretch of the input, nothing is copied.
type output struct {
	input    []byte
	from, to int
	// built is nil until the output departs from the input.
	built *scratch
}

// pass adds input[from:to].
func (o *output) pass(from, to int) {
	switch {
	case o.built == nil && o.to == from:
		o.to = to
	case o.built == nil && o.to == o.from:
		o.from = from
		o.to = to
	default:
		o.add(o.input[from:to])
	}
}

func (o *output) add(b []byte) {
	if o.built == nil {
		o.built = newScratch()
		o.built.b = append(o.built.b, o.input[o.from:o.to]...)
	}
	o.built.b = append(o.built.b, b...)
}

func (o *output) bytes() []byte {
	if o.built != nil {
		return o.built.b
	}
	return o.input[o.from:o.to]
}

func (o *output) release() {
	o.built.free()
	*o = output{}
}

package wire

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
)

const (
	// MaxElements bounds the items in the lists of one body. Two bytes can make an
	// item that costs a hundred to decode. Metadata has one for each partition.
	MaxElements = 1_000_000
	// numbersPerElement is how many plain numbers count as one.
	numbersPerElement = 8
	// elementBytes is about what an element costs once it is decoded and listed in an event.
	elementBytes = 200

	// OwnedAbove is the size above which the decoder never reuses a frame's bytes,
	// so that whoever keeps them needs no copy.
	OwnedAbove = 256 << 10
)

// ErrTooManyElements is Check's error for a body that is past MaxElements.
var ErrTooManyElements = errors.New("the body is too large to decode")

func elements(s schema.Summary) int { return s.Elements + s.Numbers/numbersPerElement }

func checkElements(s schema.Summary) error {
	if n := elements(s); n > MaxElements {
		return fmt.Errorf("%w: its lists hold %d elements, and the limit is %d", ErrTooManyElements, n, MaxElements)
	}
	return nil
}

// Cost estimates the memory that decoding a request's or a response's body takes.
// It is 0 for one that will not be decoded.
func (b Body) Cost() int {
	summary, err := b.checkRequest()
	if err != nil {
		return 0
	}
	cost := elements(summary) * elementBytes
	if !carriesRecords(kmsg.Key(b.Key)) {
		// Strings are copied, and so are the messages inside bytes.
		cost += 2 * len(b.Bytes)
	}
	return cost
}

func carriesRecords(key kmsg.Key) bool {
	return key == kmsg.Produce || key == kmsg.Fetch || key == kmsg.ShareFetch
}

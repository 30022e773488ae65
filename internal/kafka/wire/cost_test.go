package wire

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestTheLimitOnElementsHoldsWithTrailingBytesToo(t *testing.T) {
	for _, trailing := range []int{0, 3} {
		for count, want := range map[int]error{MaxElements: nil, MaxElements + 1: ErrTooManyElements} {
			emptyNames := append(binary.BigEndian.AppendUint32(nil, uint32(count)), make([]byte, 2*count+trailing)...)
			body := RequestBody(emptyNames, 0, kmsg.Metadata.Int16(), 1)
			if cost := body.Cost(); (cost >= count*elementBytes) != (want == nil) {
				t.Errorf("%d names cost %d", count, cost)
			}
			if err := body.CheckRequest(); !errors.Is(err, want) {
				t.Errorf("%d names and %d more bytes: %v", count, trailing, err)
			}
		}
	}
}

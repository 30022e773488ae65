package printer

import (
	"bytes"
	"encoding/hex"
	"fmt"

	"kafkatap/decode/event"
)

// dump adds a frame in the form of hexdump -C, in which * stands for repeats
// of the line above. It points at the byte where decoding stopped, if it did.
func (t *textEncoder) dump(name, hexFrame string, e *event.Event) {
	const width = 16
	frame, err := hex.DecodeString(hexFrame)
	if err != nil || len(frame) == 0 {
		return
	}
	t.detail(name + " frame:")
	stop := -1
	if e.FrameOffset.Known {
		stop = int(min(e.FrameOffset.Value, int64(len(frame)-1)))
	}
	repeating := false
	for at := 0; at < len(frame); at += width {
		row := frame[at:min(at+width, len(frame))]
		hasStop := stop >= at && stop < at+width
		if at > 0 && at+width < len(frame) && !hasStop && bytes.Equal(row, frame[at-width:at]) {
			if !repeating {
				t.detail("  *")
			}
			repeating = true
			continue
		}
		repeating = false
		line := hex.Dump(row)
		t.detail(fmt.Sprintf("  %08x%s", at, line[len("00000000"):len(line)-1]))
		column := stop - at
		if hasStop {
			t.detail(fmt.Sprintf("  %*s^^ decoding stopped at offset %d", len("00000000  ")+3*column+column/8, "", e.FrameOffset.Value))
		}
	}
}

package track

import (
	"encoding/binary"
	"encoding/hex"

	"kafkatap/decode"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/wire"
)

// attachFrames adds the frames to the exchange's event, as hex without secrets.
func (x *exchange) attachFrames(showRecords bool) {
	blanker := redact.Blanker{Payloads: !showRecords}
	asked := redact.Unknown
	x.event.RequestHex = frameHex(&x.Request, func(frame []byte) { asked = blanker.Request(frame) })
	x.event.ResponseHex = frameHex(&x.Response, func(frame []byte) { blanker.Response(frame, asked) })
}

func frameHex(f *decode.Frame, blank func([]byte)) string {
	if f.Size == 0 {
		return ""
	}
	raw := f.Raw
	if f.Partial || f.Skimmed {
		raw = raw[:min(f.HeaderSize, len(raw))]
	}
	frame := append(binary.BigEndian.AppendUint32(nil, uint32(f.Size-wire.PrefixSize)), raw...)
	blank(frame[wire.PrefixSize:])
	return hex.EncodeToString(frame)
}

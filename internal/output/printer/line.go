package printer

import (
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"kafkatap/decode/event"
	"kafkatap/internal/text"
)

// lineEncoder is what the text and JSON encoders share. They are not safe for
// concurrent use.
type lineEncoder struct {
	// Encoder supplies the methods for context fields, of which there are none.
	zapcore.Encoder
	clock text.Clock
	line  []byte
}

var buffers = buffer.NewPool()

func newLineEncoder() lineEncoder {
	return lineEncoder{Encoder: zapcore.NewJSONEncoder(zapcore.EncoderConfig{})}
}

func eventIn(fields []zapcore.Field) *event.Event { return fields[0].Interface.(*event.Event) }

func (l *lineEncoder) finish() *buffer.Buffer {
	out := buffers.Get()
	out.AppendBytes(l.line)
	if cap(l.line) > 2*chunkBytes {
		l.line = nil
	}
	return out
}

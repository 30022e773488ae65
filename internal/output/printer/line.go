package printer

import (
	"time"

	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"kafkatap/decode/event"
)

// lineEncoder is what the text and JSON encoders share. They are not safe for
// concurrent use.
type lineEncoder struct {
	// Encoder supplies the methods for context fields, of which there are none.
	zapcore.Encoder
	clock clock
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
	return out
}

// clock formats times as RFC 3339 with all nine decimals. Formatting is slow,
// so it keeps the part that seldom changes.
type clock struct {
	second int64
	text   []byte
}

const (
	secondsLayout = "2006-01-02T15:04:05."
	decimals      = 9
)

// format returns text that is valid until the next call.
func (c *clock) format(t time.Time) []byte {
	if second := t.Unix(); second != c.second || c.text == nil {
		c.second = second
		c.text = append(t.UTC().AppendFormat(c.text[:0], secondsLayout), "000000000Z"...)
	}
	digits := c.text[len(c.text)-1-decimals : len(c.text)-1]
	for i, rest := decimals-1, t.Nanosecond(); i >= 0; i, rest = i-1, rest/10 {
		digits[i] = byte('0' + rest%10)
	}
	return c.text
}

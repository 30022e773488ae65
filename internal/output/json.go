package output

import (
	"time"

	"go.uber.org/zap/zapcore"
)

// NewJSONEncoder returns the encoder for an event's Entry and Field.
func NewJSONEncoder() zapcore.Encoder {
	return zapcore.NewJSONEncoder(zapcore.EncoderConfig{
		TimeKey: "ts", LevelKey: "level", NameKey: "event", MessageKey: "msg",
		EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeTime: new(clock).encode,
	})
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
		c.second, c.text = second, append(t.UTC().AppendFormat(c.text[:0], secondsLayout), "000000000Z"...)
	}
	digits := c.text[len(c.text)-1-decimals : len(c.text)-1]
	for i, rest := decimals-1, t.Nanosecond(); i >= 0; i, rest = i-1, rest/10 {
		digits[i] = byte('0' + rest%10)
	}
	return c.text
}

func (c *clock) encode(t time.Time, enc zapcore.PrimitiveArrayEncoder) {
	enc.AppendByteString(c.format(t))
}

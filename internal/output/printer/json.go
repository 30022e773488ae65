package printer

import (
	"bytes"

	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"

	"kafkatap/decode/event"
)

// jsonEncoder writes an event as one line of JSON.
type jsonEncoder struct {
	lineEncoder
	events event.Encoder
}

// NewJSONEncoder returns the encoder for an event's Entry and Field.
func NewJSONEncoder() zapcore.Encoder { return &jsonEncoder{lineEncoder: newLineEncoder()} }

func (j *jsonEncoder) Clone() zapcore.Encoder { return NewJSONEncoder() }

func (j *jsonEncoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (_ *buffer.Buffer, err error) {
	if e := eventIn(fields); e.Line != "" {
		j.line = append(j.line[:0], e.Line...)
	} else {
		j.line, err = j.events.Append(j.line[:0], e)
	}
	if entry.Time.IsZero() {
		// A pasted frame has no time.
		j.line = bytes.Replace(j.line, []byte(`"ts":"0001-01-01T00:00:00.000000000Z",`), nil, 1)
	}
	j.line = append(j.line, '\n')
	return j.finish(), err
}

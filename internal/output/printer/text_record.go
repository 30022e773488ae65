package printer

import (
	"fmt"
	"strconv"
	"time"

	"kafkatap/decode/event"
)

// record adds the line under a record's event, with the value last because it
// may be long.
func (t *textEncoder) record(e *event.Event) {
	if e.Kind != event.Record && e.Kind != event.Trace || e.Control != "" {
		return
	}
	t.add(indent)
	if e.Timestamp.Known {
		t.line = time.UnixMilli(e.Timestamp.Value).UTC().AppendFormat(append(t.line, "timestamp="...), "2006-01-02T15:04:05.000Z ")
	}
	if e.ProducerID.Known {
		t.line = fmt.Appendf(t.line, "producer=%d sequence=%d ", e.ProducerID.Value, e.Sequence.Value)
	}
	for _, h := range e.Headers {
		t.data("header["+h.Key+"]", h.Value, string(h.ValueEncoding), event.Opt[int32]{}, event.Body{})
		t.add(" ")
	}
	t.data("key", e.Key, string(e.KeyEncoding), e.KeySchemaID, e.DecodedKey)
	t.data(" value", e.Value, string(e.ValueEncoding), e.SchemaID, e.DecodedValue)
	t.line = append(t.line, '\n')
}

func (t *textEncoder) data(name string, text event.Opt[string], encoding string, schema event.Opt[int32], decoded event.Body) {
	t.add(name)
	if schema.Known {
		t.add("(schema " + strconv.Itoa(int(schema.Value)) + ")")
	}
	switch {
	case !decoded.IsZero():
		t.add("=" + decoded.String())
	case !text.Known:
		t.add("=null")
	case encoding != "":
		t.add("=" + encoding + ":" + text.Value)
	default:
		// Quotes inside are left alone, so that JSON stays readable.
		t.add("='" + text.Value + "'")
	}
}

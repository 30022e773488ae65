package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"kafkatap/internal/text"
)

// WriteJSON writes the report as one document, on one line. It encodes one row
// at a time, since the whole text of a large cluster is larger than its tables.
func (r *Report) WriteJSON(w io.Writer) error {
	out := jsonWriter{Writer: bufio.NewWriterSize(w, 64<<10)}
	separator := "{"
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || options == "omitzero" && value.IsZero() {
			continue
		}
		out.punctuate(separator + `"` + name + `":`)
		out.rows(value)
		separator = ","
	}
	out.punctuate("}\n")
	if out.err != nil {
		return out.err
	}
	return out.Flush()
}

// jsonWriter keeps its first error.
type jsonWriter struct {
	*bufio.Writer
	err error
}

func (w *jsonWriter) punctuate(marks string) {
	if w.err == nil {
		_, w.err = w.WriteString(marks)
	}
}

func (w *jsonWriter) rows(list reflect.Value) {
	if list.Kind() != reflect.Slice || list.Len() == 0 {
		w.value(list)
		return
	}
	separator := "["
	for _, row := range list.Seq2() {
		w.punctuate(separator)
		w.value(row)
		separator = ","
	}
	w.punctuate("]")
}

func (w *jsonWriter) value(value reflect.Value) {
	if w.err != nil {
		return
	}
	var encoded []byte
	encoded, w.err = json.Marshal(value.Addr().Interface())
	if w.err == nil {
		_, w.err = w.Write(text.SafeJSON(encoded))
	}
}

// ParseJSON reads what WriteJSON wrote, in this release or another.
func ParseJSON(document []byte) (*Report, error) {
	var r Report
	if err := json.Unmarshal(document, &r); err != nil {
		return nil, fmt.Errorf("it is not a report: %w", err)
	}
	hasNull := slices.Contains(r.Findings, nil) || slices.Contains(r.Brokers, nil) || slices.Contains(r.Topics, nil) ||
		slices.Contains(r.Groups, nil) || slices.Contains(r.Clients, nil) || slices.Contains(r.APIs, nil)
	if hasNull || r.Summary.Source == "" {
		return nil, errors.New("it is not a report: it has a null in a list, or no summary.source")
	}
	return &r, nil
}

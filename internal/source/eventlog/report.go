package eventlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"kafkatap/internal/text"
)

// SavedReport returns the JSON of the first input if `report -o json` wrote it.
// Otherwise it returns nil, and the inputs can still be read from their start.
func (in *Inputs) SavedReport() (json.RawMessage, error) {
	if !in.AreEvents {
		return nil, nil
	}
	var raw io.Reader
	if in.Paths[0] == "-" {
		var seen bytes.Buffer
		raw = io.TeeReader(in.Stdin, &seen)
		in.Stdin = io.MultiReader(&seen, in.Stdin)
	} else {
		file, err := os.Open(in.Paths[0])
		if err != nil {
			return nil, cannotRead(in.names[0], err)
		}
		defer file.Close()
		raw = file
	}
	unpacked, err := unpack(raw)
	if err != nil {
		return nil, cannotRead(in.names[0], err)
	}
	decoder := json.NewDecoder(io.LimitReader(text.NewReader(unpacked), maxReportBytes))
	var document json.RawMessage
	var top struct{ Summary, Event json.RawMessage }
	err = decoder.Decode(&document)
	if err == nil {
		err = json.Unmarshal(document, &top)
	}
	if err != nil && startsAsReport(decoder.Buffered()) {
		return nil, cannotRead(in.names[0], fmt.Errorf("it is not a whole report: %w", err))
	}
	if top.Summary == nil || top.Event != nil {
		return nil, nil
	}
	return document, nil
}

func startsAsReport(r io.Reader) bool {
	head := make([]byte, 64)
	n, _ := io.ReadFull(r, head) // A short head is still a head.
	return bytes.Contains(head[:n], []byte(`"summary"`))
}

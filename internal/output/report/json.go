package report

import (
	"encoding/json"
	"io"

	"kafkatap/internal/text"
)

// WriteJSON writes the report as one document, on one line.
func (r *Report) WriteJSON(w io.Writer) error {
	encoded, err := json.Marshal(r)
	if err == nil {
		_, err = w.Write(append(text.SafeJSON(encoded), '\n'))
	}
	return err
}

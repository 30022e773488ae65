package report

import (
	"encoding/json"
	"io"

	"kafkatap/internal/safetext"
)

// WriteJSON writes the report as one document, on one line.
func (r *Report) WriteJSON(w io.Writer) error {
	text, err := json.Marshal(r)
	if err == nil {
		_, err = w.Write(append(safetext.JSON(text), '\n'))
	}
	return err
}

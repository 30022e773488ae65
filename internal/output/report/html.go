package report

import (
	"bytes"
	"io"

	"kafkatap/internal/output/page"
)

// WriteHTML writes the report as one page that loads nothing, and shows no bodies.
func (r *Report) WriteHTML(w io.Writer) error { return r.WriteHTMLCiting(w, []byte("[]")) }

// WriteHTMLCiting adds the exchanges that the findings cite, as JSON.
func (r *Report) WriteHTMLCiting(w io.Writer, cited []byte) error {
	var encoded bytes.Buffer
	if err := r.WriteJSON(&encoded); err != nil {
		return err
	}
	return page.WriteReport(w, encoded.Bytes(), cited)
}

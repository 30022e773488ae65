// Package page is the one front end of the saved report and the explorer. It
// writes either as a single document that loads no script, style or image.
//
// Data enters a page only as JSON, and the script makes only text nodes of it.
// The page's policy admits no other script.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
)

//go:embed page.html *.css js/*.js
var files embed.FS

// WriteReport writes the page that needs no server. report and cited are JSON,
// and cited is a list of the exchanges that the findings cite.
func WriteReport(w io.Writer, report, cited []byte) error {
	var data bytes.Buffer
	data.WriteString(`<script type="application/json" id="report">`)
	json.HTMLEscape(&data, report)
	data.WriteString("</script>\n" + `<script type="application/json" id="cited">`)
	json.HTMLEscape(&data, cited)
	data.WriteString("</script>")
	return write(w, "saved.js", text("page.css")+text("detail.css"), "", data.Bytes())
}

// WriteExplorer writes the page that asks its server for what it shows.
func WriteExplorer(w io.Writer) error {
	return write(w, "explorer.js", text("page.css")+text("detail.css")+text("explorer.css"), "; connect-src 'self'", nil)
}

func write(w io.Writer, main, style, morePolicy string, data []byte) error {
	script := join(main)
	policy := "default-src 'none'; img-src data:; style-src " + hashSource(style) + "; script-src " + hashSource(script) + morePolicy
	parts := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script)
	before, after, _ := strings.Cut(text("page.html"), "{{data}}")
	if _, err := parts.WriteString(w, before); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	_, err := parts.WriteString(w, after)
	return err
}

// text returns one of the files. A browser hashes what is left after it has
// normalised line ends, so that is done here too.
func text(name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

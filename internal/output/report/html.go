package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"strings"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/format.js
	formatJS string
	//go:embed page/tables.js
	tablesJS string
	//go:embed page/timeline.js
	timelineJS string
	//go:embed page/page.js
	pageJS string
)

// WriteHTML writes the report as one page that loads nothing.
//
// The report enters the page only as JSON, in which < is escaped, and the
// script makes only text nodes of it. The page's policy admits no other script.
func (r *Report) WriteHTML(w io.Writer) error {
	// A browser hashes what is left after it has normalised line ends.
	unix := strings.NewReplacer("\r\n", "\n")
	style := unix.Replace(pageCSS)
	script := unix.Replace("'use strict';\n" + formatJS + tablesJS + timelineJS + pageJS)
	policy := "default-src 'none'; img-src data:; style-src " + hashSource(style) + "; script-src " + hashSource(script)
	parts := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script)
	before, after, _ := strings.Cut(pageHTML, "{{report}}")
	if _, err := parts.WriteString(w, before); err != nil {
		return err
	}
	if err := r.WriteJSON(w); err != nil {
		return err
	}
	_, err := parts.WriteString(w, after)
	return err
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

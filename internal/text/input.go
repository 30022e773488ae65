package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SaveAsUTF8 ends every error about input that is not UTF-8.
const SaveAsUTF8 = "save the file as UTF-8"

// newDecoder is the one rule for all text input: it is UTF-8, unless a byte
// order mark says UTF-16. The mark is dropped. Bytes that are not UTF-8 pass
// unchanged, so that a reader can ignore them in a comment and refuse them in
// a value.
func newDecoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode returns the text of a whole file.
func Decode(file []byte) []byte {
	decoded, _, _ := transform.Bytes(newDecoder(), file) // It cannot fail.
	return decoded
}

// NewReader returns the text of a file as it is read.
func NewReader(file io.Reader) io.Reader { return transform.NewReader(file, newDecoder()) }

// NewWriter takes a file in pieces of any size, and writes its text to w.
func NewWriter(w io.Writer) io.WriteCloser { return transform.NewWriter(w, newDecoder()) }

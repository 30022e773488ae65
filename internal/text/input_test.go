package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestInputIsUTF8UnlessMarked(t *testing.T) {
	for file, want := range map[string]string{
		"":                         "",
		"é":                        "é",
		"\xef\xbb\xbfé=1":          "é=1",
		"\xff\xfe\xe9\x00=\x00":    "é=",
		"\xfe\xff\x00\xe9\x00=":    "é=",
		"caf\xe9":                  "caf\xe9",
		"a\x00b\x00":               "a\x00b\x00",
		"\xff\xfe\x3d\xd8\x00\xde": "😀",
	} {
		read, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(file))))
		if err != nil {
			t.Fatal(err)
		}
		var written strings.Builder
		w := NewWriter(&written)
		if _, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(file))); err != nil {
			t.Fatal(err)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if whole := string(Decode([]byte(file))); whole != want || string(read) != want || written.String() != want {
			t.Errorf("%q gives %q whole, %q read and %q written; want %q", file, whole, read, written.String(), want)
		}
	}
}

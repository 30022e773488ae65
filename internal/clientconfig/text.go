package clientconfig

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"kafkatap/internal/capfile"
)

// maxFileSize is many times a bundle of every public CA.
const maxFileSize = 4 << 20

// readFile's errors leave out the path, which the caller knows how to show.
func readFile(path string) (data []byte, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxFileSize+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if len(data) > maxFileSize {
		return nil, errors.New("it is larger than 4 MiB")
	}
	return data, err
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "")

// decodeText gives UTF-8 with \n line ends, from whatever an editor or PowerShell saved.
func decodeText(data []byte) string {
	from := capfile.UTF16(data)
	switch {
	case from != nil:
	case !utf8.Valid(data):
		from = charmap.Windows1252 // agrees with Java's ISO 8859-1 on every printable character
	default:
		from = encoding.Nop
	}
	text, _ := from.NewDecoder().Bytes(data) // these decoders replace what is invalid, and do not fail
	return strings.TrimSuffix(lineEnds.Replace(string(text)), "\x1a")
}

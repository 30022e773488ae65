package clientconfig

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"kafkatap/internal/text"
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

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// decodeText returns a file's text with \n line ends.
func decodeText(data []byte) string {
	const dosEndOfFile = "\x1a"
	return strings.TrimSuffix(lineEnds.Replace(string(text.Decode(data))), dosEndOfFile)
}

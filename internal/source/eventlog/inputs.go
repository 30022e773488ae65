package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"kafkatap/internal/capfile"
)

// Inputs are the files of one command line, which are all of one kind.
type Inputs struct {
	// AreEvents is false for captures, and for anything unreadable: the reader
	// of captures explains that.
	AreEvents bool
	// Paths and Stdin are what to read. A pipe that had to be looked into has
	// become "-", and Stdin gives it from its start.
	Paths []string
	Stdin io.Reader
	// StdinName is the path of that pipe, if it has one.
	StdinName string

	names []string
}

type kind int

const (
	neither kind = iota
	captures
	events
)

// Inspect tells saved events from captures by their content. It goes by the
// regular files if there are any, and otherwise by one of the pipes.
func Inspect(ctx context.Context, paths []string, stdin io.Reader) (*Inputs, error) {
	in := &Inputs{Paths: slices.Clone(paths), Stdin: stdin, names: paths}
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return nil, errors.New("standard input can be read only once: name - once")
	}
	examples := map[kind]string{}
	for _, path := range paths {
		if !isPipe(path) {
			examples[kindOfFile(path)] = path
		}
	}
	if len(examples) == 0 {
		in.inspectPipe(ctx, max(slices.Index(paths, "-"), 0))
		return in, nil
	}
	in.AreEvents = examples[events] != ""
	if in.AreEvents && examples[captures] != "" {
		return nil, fmt.Errorf("%s is a capture and %s holds saved events, which cannot be read together: "+
			"save the capture's events first, with 'kafkatap read -v -o json'", examples[captures], examples[events])
	}
	return in, nil
}

func (in *Inputs) inspectPipe(ctx context.Context, index int) {
	var found kind
	var again io.Reader
	path := in.Paths[index]
	pipe := in.Stdin
	err := capfile.UnlessCancelled(ctx, func() {
		if path != "-" {
			// Like standard input, it stays open until the program ends.
			file, err := os.Open(path)
			if err != nil {
				return
			}
			pipe = file
		}
		var head bytes.Buffer
		found = kindOf(io.TeeReader(pipe, &head))
		again = io.MultiReader(&head, pipe)
	})
	if err != nil {
		in.Paths[index] = "-"
		in.Stdin = bytes.NewReader(nil)
	} else if again != nil {
		in.AreEvents = found == events
		in.Paths[index] = "-"
		in.Stdin = again
	}
	if in.Paths[index] != path {
		in.StdinName = path
	}
}

func kindOfFile(path string) kind {
	file, err := os.Open(path)
	if err != nil {
		return neither
	}
	defer file.Close()
	return kindOf(file)
}

// kindOf reads no further than it must, since a pipe may be slow.
func kindOf(raw io.Reader) kind {
	in, err := unpack(raw)
	if err != nil {
		return neither
	}
	if head, _ := in.Peek(capfile.HeadSize); capfile.IsCapture(head) {
		return captures
	}
	// A container's log has the program's own messages before its first event.
	in = asText(in)
	for want := 1; want <= bufferBytes; want = in.Buffered() + 1 {
		_, err := in.Peek(want)
		head, _ := in.Peek(in.Buffered())
		switch {
		case bytes.HasPrefix(trim(head), []byte("{")), bytes.Contains(head, []byte(`"event"`)):
			return events
		case err != nil, bytes.IndexByte(head, 0) >= 0:
			return neither
		}
	}
	return neither
}

// trim drops white space and DOS's end-of-file mark.
func trim(line []byte) []byte { return bytes.Trim(line, " \t\r\n\x1a") }

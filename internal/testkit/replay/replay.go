// Package replay runs the project's recordings through the decoder, for tests.
package replay

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/pipeline"
)

// Path returns the path of a file in pcaps/, from any package's tests.
func Path(name string) string {
	dir := "pcaps"
	for range 6 {
		if _, err := os.Stat(dir); err == nil {
			break
		}
		dir = filepath.Join("..", dir)
	}
	return filepath.Join(dir, name)
}

// Names lists the recordings, without their extension.
func Names() (names []string) {
	files, _ := fs.Glob(os.DirFS(Path("")), "*.pcap")
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file, ".pcap"))
	}
	return names
}

// File returns a recording's bytes.
func File(t testing.TB, name string) []byte {
	t.Helper()
	file, err := os.ReadFile(Path(name + ".pcap"))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// Streams sends a capture to a sink, decrypting with the recordings' key log.
func Streams(t testing.TB, file []byte, sink stream.Sink) {
	t.Helper()
	read(t, file, tlsdecrypt.New(sink, keyLog(t)))
}

// Into sends a capture's events to a consumer, and ends it. There are no
// findings among them.
func Into(t testing.TB, file []byte, out event.Consumer) {
	t.Helper()
	stages := pipeline.NewInline(out, pipeline.Options{FactsOnly: true})
	read(t, file, stages.Sink(keyLog(t)))
	stages.Close()
}

func keyLog(t testing.TB) *tlsdecrypt.KeyLog {
	t.Helper()
	var keys tlsdecrypt.KeyLog
	if err := keys.Load(Path("tls.keylog")); err != nil {
		t.Fatal(err)
	}
	return &keys
}

func read(t testing.TB, file []byte, sink stream.Sink) {
	t.Helper()
	if _, err := capture.Read(t.Context(), []string{"-"}, sink, capture.Options{Stdin: bytes.NewReader(file)}); err != nil {
		t.Fatal(err)
	}
}

// Events returns a capture's events.
func Events(t testing.TB, file []byte) (events []*event.Event) {
	t.Helper()
	Into(t, file, event.Func(func(e *event.Event) { events = append(events, e.Clone()) }))
	return events
}

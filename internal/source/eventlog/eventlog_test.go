package eventlog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"kafkatap/decode/event"
)

func line(second int, msg string) string {
	return fmt.Sprintf(`{"level":"info","ts":"2026-01-02T03:04:%02d.000000000Z","event":"new_kind","msg":%q,"new_field":{"a":[1]}}`+"\n", second, msg)
}

// read returns the events' lines, and the notes followed by any error.
func read(ctx context.Context, stdin io.Reader, paths ...string) (lines, notes string) {
	inputs, err := Inspect(ctx, paths, stdin)
	if err == nil && !inputs.AreEvents {
		return "", "not events"
	}
	if err == nil {
		_, err = inputs.Read(ctx, event.Func(func(e *event.Event) { lines += e.Line + "\n" }),
			Options{Note: func(note string) { notes += note + "\n" }, Idle: func() {}})
	}
	if err != nil {
		notes += err.Error()
	}
	return lines, notes
}

func temporary(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func TestEventsAsTheyAreSaved(t *testing.T) {
	want := line(1, "café") + line(2, "b")
	encoded := func(e encoding.Encoding) string {
		text, _ := e.NewEncoder().String(want)
		return text
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte("["+line(1, "café")+","+line(2, "b")+"]"), "", "  "); err != nil {
		t.Fatal(err)
	}
	packer, _ := zstd.NewWriter(nil)
	for name, file := range map[string]string{
		"as written": want, "no last newline": strings.TrimSpace(want), "blank lines": "\n" + strings.ReplaceAll(want, "\n", "\n \n"),
		"CRLF": strings.ReplaceAll(want, "\n", "\r\n"), "CR": strings.ReplaceAll(want, "\n", "\r"), "BOM": "\ufeff" + want,
		"UTF-16LE": encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), "UTF-16BE": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip": gzipped(want), "zstd": string(packer.EncodeAll([]byte(want), nil)), "indented": indented.String(),
		"two files with marks, joined": "\ufeff" + line(1, "café") + "\ufeff" + line(2, "b"),
		"a stray byte in a prefix":     "\xe9 " + line(1, "café") + line(2, "b"),
		"a collector's prefix":         "[pod/a] " + line(1, "café") + "[pod/a] " + line(2, "b"),
	} {
		for _, path := range []string{"-", temporary(t, "events", file)} {
			if got, notes := read(t.Context(), iotest.OneByteReader(strings.NewReader(file)), path); got != want || notes != "" {
				t.Errorf("%s from %s: %s%s", name, path, got, notes)
			}
		}
	}
}

func TestFilesAreMergedByTimeAndKeepTheirOrder(t *testing.T) {
	a, b := temporary(t, "a", line(1, "a")+line(5, "a")+line(4, "a")), temporary(t, "b", line(1, "b")+line(2, "b")+line(6, "b"))
	want := line(1, "a") + line(1, "b") + line(2, "b") + line(3, "c") + line(5, "a") + line(4, "a") + line(6, "b")
	if got, notes := read(t.Context(), strings.NewReader(line(3, "c")), a, b, "-", temporary(t, "quiet", "")); got != want || !strings.HasSuffix(notes, "quiet holds no events\n") {
		t.Error(got, notes)
	}
}

func TestNothingIsLostSilently(t *testing.T) {
	good := line(1, "good")
	for _, c := range []struct{ file, note string }{
		{good + good[:50], "line 2 was skipped: it is cut short"},
		{good[:50] + good, "line 1 was skipped: its start is torn"},
		{good + strings.Replace(good, "good", "hunter2\xe9", 1), `line 2 was skipped: its "msg" is not UTF-8: save the file as UTF-8`},
		{"{\n" + good, "line 1 was skipped"},
		{"kafkatap: listening\n" + good, "1 line of kafkatap's own"},
		{good + "password=hunter2\n", "line 2 was skipped: it is not JSON at byte 1"},
		{good + `{"ts":"2026-01-02T03:04:05Z","event":"x","conn":"1"}`, "its conn has the wrong type"},
		{good + `{"ts":"2026-01-02T03:04:05Z","event":"x"}`, "it lacks ts, level or event"},
		{good + strings.Repeat("{}\n", 12), "2 more lines like that"},
		{gzipped(good)[:len(gzipped(good))-4], "is cut short at line 2"},
	} {
		if got, notes := read(t.Context(), strings.NewReader(c.file), "-"); got != good || !strings.Contains(notes, c.note) || strings.Contains(notes, "hunter2") {
			t.Errorf("%q gave %s%s", c.file, got, notes)
		}
	}
	if _, notes := read(t.Context(), strings.NewReader(`{"summary":{}}`), "-"); !strings.Contains(notes, "cannot read standard input: it holds no event") {
		t.Error(notes)
	}
}

func TestNamesMustBeUTF8(t *testing.T) {
	const report = `{"summary":{"notes":["NOTE"]},"topics":[{"topic":"NAME","topic_id":"AAAAAAAAAAAAAAAAAAAAAQ"}]}`
	names, err := readNames(strings.NewReader("\ufeff" + strings.Replace(report, "NOTE", "\xe9", 1)))
	if err != nil || names.Topics[0].Topic != "NAME" {
		t.Errorf("with a stray byte in a note: %v, %v", names, err)
	}
	_, err = readNames(strings.NewReader(strings.Replace(report, "NAME", "\xe9", 1)))
	if err == nil || err.Error() != `its "topic" is not UTF-8: save the file as UTF-8` {
		t.Errorf("with a stray byte in a name: %v", err)
	}
}

func TestCapturesAreToldApart(t *testing.T) {
	const capture = "\xd4\xc3\xb2\xa1" + `{"event"`
	inputs, err := Inspect(t.Context(), []string{"-"}, iotest.OneByteReader(strings.NewReader(gzipped(capture))))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := io.ReadAll(inputs.Stdin); inputs.AreEvents || string(again) != gzipped(capture) {
		t.Errorf("events: %t; left to read: %q", inputs.AreEvents, again)
	}
	if _, notes := read(t.Context(), nil, temporary(t, "a", capture), temporary(t, "b", line(1, "a"))); !strings.Contains(notes, "cannot be read together") {
		t.Error(notes)
	}
}

func TestAnInterruptEndsTheWaitOnAPipe(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	silent, writer := io.Pipe()
	defer writer.Close()
	inputs, err := Inspect(ctx, []string{"-"}, io.MultiReader(strings.NewReader(line(1, "a")), silent))
	if err != nil {
		t.Fatal(err)
	}
	stats, err := inputs.Read(ctx, event.Func(func(*event.Event) { go cancel() }), Options{Note: func(note string) { t.Error(note) }, Idle: func() {}})
	if err != nil || stats != (Stats{Events: 1, Interrupted: true}) {
		t.Error(stats, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{line(1, "a"), gzipped(line(1, "a")), "{\n \"event\": 1\n}", "\xff\xfe{\x00", `{"brokers":[],"topics":[{"topic_id":"x"}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		lines, _ := read(t.Context(), bytes.NewReader(file), "-")
		if again, notes := read(t.Context(), strings.NewReader(lines), "-"); again != lines {
			t.Errorf("%q was read back as %q: %s", lines, again, notes)
		}
		if names, err := readNames(bytes.NewReader(file)); (names == nil) == (err == nil) {
			t.Error(names, err)
		}
	})
}

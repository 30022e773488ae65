package tlsdecrypt_test

import (
	"bytes"
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/stream"
)

func save(t testing.TB, path string, text []byte) string {
	t.Helper()
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestKeyLogAsEditorsSaveIt(t *testing.T) {
	c := talk(t, tls.VersionTLS12)
	text := string(c.keyLog)
	wide := strings.Join(strings.Split(text, ""), "\x00")
	for name, variant := range map[string]string{
		"BOM":             "\xef\xbb\xbf" + text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16LE":        "\xff\xfe" + wide + "\x00",
		"UTF-16BE":        "\xfe\xff\x00" + wide,
		"comments":        "# caf\xe9\n\nRSA 00 11\n" + text + "# " + strings.Repeat("x", 1<<17),
		"truncated":       strings.Repeat("\x00", 1<<14) + text,
		"no last newline": strings.TrimSpace(text),
		"tabs and case":   "  " + strings.ToUpper(strings.ReplaceAll(text, " ", "\t ")),
	} {
		keys := new(tlsdecrypt.KeyLog)
		if err := keys.Load(save(t, filepath.Join(t.TempDir(), "keys"), []byte(variant))); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		play(keys, true, c.writes).wantBoth(t, c.sent)
	}
}

func TestKeyLogErrors(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		filepath.Join(dir, "missing"): "cannot read",
		dir:                           "cannot read",
		save(t, filepath.Join(dir, "empty"), nil):                               "no TLS secrets",
		save(t, filepath.Join(dir, "unmarked"), []byte("C\x00L\x00")):           "save the file as UTF-8",
		save(t, filepath.Join(dir, "short"), []byte("CLIENT_RANDOM 00 beef\n")): "no TLS secrets",
	} {
		err := new(tlsdecrypt.KeyLog).Load(path)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "beef") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestFollowedLogMayLag(t *testing.T) {
	c := talk(t, tls.VersionTLS13)
	path := filepath.Join(t.TempDir(), "keys")
	keys := new(tlsdecrypt.KeyLog)
	if err := keys.Follow(path); err != nil {
		t.Fatal(err)
	}
	var got results
	sink := tlsdecrypt.New(&got, keys)
	feed(sink.Open(stream.Info{FromStart: true}, stream.Mark{}), c.writes)
	feed(sink.Open(stream.Info{FromStart: true}, stream.Mark{}), talk(t, tls.VersionTLS12).writes)
	lagging, never := got.all[0], got.all[1]

	save(t, path, c.keyLog[:len(c.keyLog)-9])
	sink.Tick(time.Time{}.Add(time.Second))
	lagging.wantBoth(t, nil)
	save(t, path, c.keyLog)
	sink.Tick(time.Time{}.Add(2 * time.Second))
	lagging.wantBoth(t, c.sent)

	if len(never.notes) > 0 {
		t.Errorf("gave up early: %+v", never.notes)
	}
	sink.Tick(time.Time{}.Add(time.Minute))
	if n := never.note(t); n.Decrypted {
		t.Errorf("%+v", n)
	}
}

func TestFollowedLogInUTF16(t *testing.T) {
	c := talk(t, tls.VersionTLS13)
	wide := []byte("\xff\xfe" + strings.Join(strings.Split(string(c.keyLog), ""), "\x00") + "\x00")
	// Each read ends in the middle of a character.
	path := save(t, filepath.Join(t.TempDir(), "keys"), wide[:1])
	keys := new(tlsdecrypt.KeyLog)
	for _, size := range []int{1, 101, len(wide)} {
		if err := keys.Follow(save(t, path, wide[:size])); err != nil {
			t.Fatal(err)
		}
	}
	play(keys, true, c.writes).wantBoth(t, c.sent)
}

func TestWaitingForSecretsIsBounded(t *testing.T) {
	keys, r := new(tlsdecrypt.KeyLog), new(result)
	if err := keys.Follow(filepath.Join(t.TempDir(), "keys")); err != nil {
		t.Fatal(err)
	}
	s := tlsdecrypt.New(r, keys).Open(stream.Info{FromStart: true}, stream.Mark{})
	feed(s, append(talk(t, tls.VersionTLS13).writes, write{data: make([]byte, 5<<20)}))
	if n := r.note(t); n.Decrypted {
		t.Errorf("%+v", n)
	}
}

func FuzzKeyLog(f *testing.F) {
	c := talk(f, tls.VersionTLS13)
	f.Add(c.keyLog)
	f.Add([]byte("\xff\xfeC\x00\r\nCLIENT_RANDOM 0 0"))
	f.Fuzz(func(t *testing.T, text []byte) {
		// Whatever the log says, only what was really sent may come out.
		for _, out := range play(keysOf(text), true, c.writes).out {
			out = bytes.TrimSuffix(out, []byte("|"))
			if !bytes.HasPrefix(c.sent, out) {
				t.Errorf("invented %.40q", out)
			}
		}
	})
}

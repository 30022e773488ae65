package hexdump

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"testing"
)

var frame = []byte("\x00\x00\x00\x0e\x00\x12\x00\x00\x00\x00\x00\xff\x00\x04abcd")

var forms = []string{
	string(frame), hex.EncodeToString(frame), fmt.Sprintf("% X\n", frame), hex.Dump(frame), fmt.Sprintf("%d", frame), fmt.Sprintf("%#v", frame),
	"0000   00 00 00 0e 00 12 00 00 00 00 00 ff 00 04 61 62   ..............ab\r\n0010   63 64                                             cd\r\n",
	"00000000: 0000 000e 0012 0000 0000 00ff 0004 6162  ..............ab\n00000010: 6364                                     cd\n",
	"new byte[] {0, 0, 0, 14, 0, 18, 0, 0, 0, 0, 0, -1, // id\n 0, 4, (byte) 0x61, 'b', 99, 100};",
	"4500003a0000400040060000 7f0000017f000001 c0002384000000010000000150180100 00000000" + hex.EncodeToString(frame),
	hex.EncodeToString(frame[4:]), string(frame[4:]), "\ufeff" + hex.EncodeToString(frame),
	"00000000: 0000 000e 0012 0000 0000 00ff 0004 6162 6364  ..............abcd\n",
	"\xff\xfe" + strings.Join(strings.Split(hex.EncodeToString(frame)+"\r\n", ""), "\x00") + "\x00",
	// With comments.
	"# A request, as [sent]\n0000000e    # length: 14, in bytes\n0012 0000   // it's v0\n# more\n000000ff <- id\n00 04 /* 4 */ 61 62 63 64 -- abcd\n",
	"0012 0000 # no prefix\n# a line of its own\n000000ff 0004 61626364",
	"00-00-00-0E-00-12-00-00-00-00-00-FF-00-04-61-62-63-64", base64.StdEncoding.EncodeToString(frame),
	"         |  0  1  2  3 |\n+--------+---+\n|00000000| 00 00 00 0e 00 12 00 00 00 00 00 ff 00 04 61 62 |..............ab|\n|00000010| 63 64      |cd   |\n",
	// Strings.
	fmt.Sprintf("%q", frame), fmt.Sprintf("[]byte(%q)", frame), fmt.Sprintf("Buffer.from('%x', 'hex')", frame), fmt.Sprintf(`bytes.fromhex("% x")`, frame),
	`can't send to 'broker-1': bytearray(b'\x00\x00\x00\x0e\x00\x12\x00\x00\x00\x00\x00\xff\x00\x04abcd')`,
	`(b'\x00\x00\x00\x0e' # the frame's size` + "\n" + `b"\x00\x12\x00\x00\x00\x00\x00\xff\x00\x04"` + "\n b'abcd')",
	`sendto(3, "\0\0\0\16\0\22\0\0\0\0\0\377\0\4abcd", 18, 0, NULL, 0) = 18`,
	`\x00\x00\x00\x0e\x00\x12\x00\x00\x00\x00\x00\xff\x00\x04abcd`,
	`\x00\x00\x00\x0e # size` + "\n" + `\x00\x12 \x00\x00 \x00\x00\x00\xff \x00\x04\x61\x62\x63\x64`,
	// Lists.
	fmt.Sprintf("{ size: 18, request: <Buffer % x> }", frame),
	`{"type":"Buffer","data":[0,0,0,14,0,18,0,0,0,0,0,255,0,4,97,98,99,100]}`,
	"Uint8Array(18) [\n 0, 0, 0, 14, 0, 18, 0, 0, 0,\n 0, 0, 255, 0, 4, 97, 98, 99, 100\n]",
	`unsigned char frame[18] = { /* Packet 4 */ 0, 0, 0, 0x0e, '\0', '\x12', 0, 0, 0, 0, 0, 0xff, 0, 4, 'a', 'b', 'c', 'd' };`,
	"let frame: [u8; 18] = [0u8, 0, 0, 14, 0, 18, 0, 0, 0, 0, 0, 255, 0, 4, b'a', 98, 99, 100];",
	"[main] sent [0, 0, 0, 14, 0, 18, 0, 0, 0, 0, 0, -1, 0, 4, 97, 98, 99, 100]",
	"byteArrayOf(0, 0, 0, 14, 0, 18, 0, 0, 0, 0, 0, 0xff.toByte(), 0, 4, 97, 98, 99, 100)",
	`<<0,0,0,14,0,18,0,0,0,0,0,255,0,4,"abcd">>`,
	"0x0 0x0 0x0 0xe 0x0 0x12 0x0 0x0 0x0 0x0 0x0 0xff 0x0 0x4 0x61 0x62 0x63 0x64",
}

func TestEveryFormGivesTheFrame(t *testing.T) {
	for _, form := range forms {
		paste, err := Parse([]byte(form))
		if err != nil || paste.Shortened {
			t.Errorf("%q: %v, shortened: %t", form, err, paste.Shortened)
			continue
		}
		if found, _, err := Exchanges(paste.Pieces, Hint{}); err != nil || len(found) != 1 || !bytes.Equal(found[0].Request.Raw, frame[4:]) {
			t.Errorf("%q gave %x: %v", form, paste.Pieces, err)
		}
	}
}

func TestEveryByteSurvivesAStringOrAList(t *testing.T) {
	var all []byte
	var characters []string
	for c := range 256 {
		all = append(all, byte(c))
		characters = append(characters, fmt.Sprint(c))
		if c < 0x80 {
			characters[c] = fmt.Sprintf("%q", rune(c))
		}
	}
	for _, form := range []string{fmt.Sprintf("%q", all), "{" + strings.Join(characters, ", ") + "}"} {
		paste, err := Parse([]byte(form))
		if err != nil || paste.Shortened || len(paste.Pieces) != 1 || !bytes.Equal(paste.Pieces[0], all) {
			t.Errorf("%s gave %v: %v", form, paste, err)
		}
	}
}

func TestAShortenedPasteSaysSo(t *testing.T) {
	for _, form := range []string{
		"<Buffer 00 00 00 0e 00 12 ... 12 more bytes>",
		"Uint8Array(18) [0, 0, 0, 14, 0, 18,\n ... 12 more items\n]",
		"<<0, 0, 0, 14, 0, 18, ...>>",
		`write(3, "\0\0\0\16\0\22"..., 18)`,
	} {
		paste, err := Parse([]byte(form))
		if err != nil || !paste.Shortened || len(paste.Pieces) != 1 || !bytes.Equal(paste.Pieces[0], frame[:6]) {
			t.Errorf("%s gave %v: %v", form, paste, err)
		}
	}
}

func TestWhatIsNotBytesIsRefused(t *testing.T) {
	for form, want := range map[string]string{
		`"\u0000\u0000\u0000\ufffd"`: "lost bytes",
		`b'\x00\x00\x00\q'`:          "unknown escape at byte 3",
		`"\0\0\0\777"`:               `\777 is not a byte`,
		"[0, 0, 0, 256]":             "item 4",
		"00 00 00 0e length":         "put # before",
		"# only a comment":           "no bytes",
	} {
		if _, err := Parse([]byte(form)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", form, err, want)
		}
	}
}

func TestPastesFromBugReports(t *testing.T) {
	for _, name := range []string{"hex-with-comments.txt", "python-bytes.txt"} {
		input, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		paste, err := Parse(input)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		found, notes, err := Exchanges(paste.Pieces, Hint{})
		if err != nil || notes != nil || len(found) != 1 {
			t.Fatalf("%s: %d exchanges, %q, %v", name, len(found), notes, err)
		}
		if x := found[0]; x.APIKey != 18 || x.APIVersion != 3 || x.CorrelationID != 7 || !isWholeRequest(x.Request.Raw) {
			t.Errorf("%s gave %+v", name, x)
		}
	}
}

func TestSwappedWordsAreRefused(t *testing.T) {
	for _, dump := range []string{"0000000 0000 0e00 1200\n0000006\n", "0000000    0000    0e00    1200\n"} {
		if _, err := Parse([]byte(dump)); err == nil || !strings.Contains(err.Error(), "hexdump -C") {
			t.Errorf("%q: %v", dump, err)
		}
	}
}

func FuzzPaste(f *testing.F) {
	for _, form := range forms {
		f.Add([]byte(form))
	}
	f.Fuzz(func(_ *testing.T, input []byte) {
		paste, _ := Parse(input)
		_, _, _ = Exchanges(paste.Pieces, Hint{})
	})
}

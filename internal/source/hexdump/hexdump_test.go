package hexdump

import (
	"bytes"
	"encoding/hex"
	"fmt"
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
}

func TestEveryFormGivesTheFrame(t *testing.T) {
	for _, form := range forms {
		pieces, err := Parse([]byte(form))
		if err != nil {
			t.Fatalf("%q: %v", form, err)
		}
		if found, _, err := Exchanges(pieces, Hint{}); err != nil || len(found) != 1 || !bytes.Equal(found[0].Request.Raw, frame[4:]) {
			t.Errorf("%q gave %x: %v", form, pieces, err)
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
		pieces, _ := Parse(input)
		_, _, _ = Exchanges(pieces, Hint{})
	})
}

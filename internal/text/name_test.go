package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLongNamesAreCutAndStayApart(t *testing.T) {
	long := "x" + strings.Repeat("ä", 15_000)
	first := Name(long + "1")
	if first == Name(long+"2") || Name(first) != first || len(first) > LongestName || !utf8.ValidString(first) {
		t.Errorf("got %q", first)
	}
	if whole := strings.Repeat("x", LongestName); Name(whole) != whole {
		t.Error("a name at the limit was cut")
	}
}

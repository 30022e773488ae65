package track

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kversion"
)

func TestGuessRelease(t *testing.T) {
	changed := func(versions *kversion.Versions, highest map[int16]int16) *kversion.Versions {
		for key, version := range highest {
			versions.SetMaxKeyVersion(key, version)
		}
		return versions
	}
	const absent = -1
	for _, tc := range []struct {
		name, want string
		offered    *kversion.Versions
	}{
		{"an old release", "0.10.2", kversion.V0_10_2()},
		{"a release", "2.8", kversion.V2_8_0()},
		{"the newest release", "4.4", kversion.V4_4_0()},
		{"without delegation tokens", "3.9", changed(kversion.V3_9_0(), map[int16]int16{38: absent, 39: absent, 40: absent, 41: absent})},
		{"with a vendor's keys", "0.10.2", changed(kversion.V0_10_2(), map[int16]int16{10000: 3, 10001: 1, 10002: 0})},
		{"a mix of old and new", "", changed(kversion.V3_9_0(), map[int16]int16{0: 3, 1: 4, 2: 1, 3: 2, 8: 2, 9: 1, 10: 0, 11: 1, 12: 0, 13: 0, 14: 0, 15: 0})},
		{"a few APIs", "", changed(new(kversion.Versions), map[int16]int16{0: 9, 3: 12})},
		{"no API", "", new(kversion.Versions)},
	} {
		if got := guessRelease(tc.offered); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

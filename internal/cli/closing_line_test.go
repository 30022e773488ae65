package cli

import (
	"strings"
	"testing"

	"kafkatap/capture"
	"kafkatap/decode/event"
)

func TestTheHintOnUnreadTLSFitsTheSource(t *testing.T) {
	for want, line := range map[string]closingLine{
		"give --keylog":            {stats: &capture.Stats{}},
		"the process gave no keys": {stats: &capture.Stats{}, attached: true},
		"let the proxy speak it":   {},
	} {
		line.Count(&event.Event{Kind: event.ConnectionOpen, Link: event.Link{Encrypted: true}})
		var said strings.Builder
		line.say(&said)
		if !strings.Contains(said.String(), want) {
			t.Errorf("%q lacks %q", &said, want)
		}
	}
}

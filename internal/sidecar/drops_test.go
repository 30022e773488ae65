package sidecar

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/printer"
)

func TestLossesBecomeGaps(t *testing.T) {
	var out strings.Builder
	var messages []string
	p := printer.NewPrinter(&out, printer.Options{JSON: true, Level: event.Warn})
	s, err := Start(Options{Tap: "pod-1", Printer: p, Say: func(message string) { messages = append(messages, message) }})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.ReportLoss(Loss{Unit: Bytes, Description: "were lost", Total: func() int64 { return 7 }})
	s.Tick(time.Now())
	s.Tick(time.Now().Add(time.Minute))
	event.Tee{p, s}.End()

	var gap event.Event
	if err := json.Unmarshal([]byte(out.String()), &gap); err != nil {
		t.Fatalf("not one event: %v\n%s", err, &out)
	}
	if gap.Kind != event.Gap || gap.Bytes.Value != 7 || gap.Tap != "pod-1" || !slices.Equal(messages, []string{"7 bytes were lost"}) {
		t.Errorf("%s%q", &out, messages)
	}
}

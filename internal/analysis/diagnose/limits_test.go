package diagnose_test

import (
	"fmt"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
)

func TestFindingsPastTheLimitAreAGapUntilThereIsRoom(t *testing.T) {
	const limit, topicAuthorizationFailed, quietMillis = 100, 29, 301_000
	seen := map[string]int{}
	s := &script{diagnose.New(event.Func(func(e *event.Event) { seen[string(e.Status)+string(e.Cause)]++ }), diagnose.Options{MaxFindings: limit}), start}
	deny := func(user int) {
		s.send(event.APIError, failed(0, topicAuthorizationFailed), func(e *event.Event) { e.Principal = fmt.Sprint("User:", user) })
	}
	for user := range limit + 20 {
		deny(user)
	}
	if seen["ongoing"] != limit || seen["limit"] != 1 {
		t.Errorf("at the limit: %v", seen)
	}
	s.wait(quietMillis)
	deny(limit)
	if seen["resolved"] != limit || seen["ongoing"] != limit+1 {
		t.Errorf("after a quiet time: %v", seen)
	}
}

func TestTheFindingsThatWereLeftOutAreCountedAtTheEnd(t *testing.T) {
	const topicAuthorizationFailed = 29
	var last string
	diagnoser := diagnose.New(event.Func(func(e *event.Event) {
		if e.LeftOut != "" {
			last = e.Message()
		}
	}), diagnose.Options{MaxFindings: 5})
	s := &script{diagnoser, start}
	for i := range 24 {
		s.send(event.APIError, failed(0, topicAuthorizationFailed), func(e *event.Event) { e.Principal = fmt.Sprint("User:", i%12) })
	}
	diagnoser.End()
	if want := "more than 5 ongoing findings of acl_denied; at least 7 others are left out: raise --max-findings"; last != want {
		t.Errorf("got %q", last)
	}
}

func TestAConnectionIsDiagnosedAfterItWasForgotten(t *testing.T) {
	const twoHours = 2 * 3600 * 1000
	for _, c := range thresholds {
		found := play(func(s *script, n int) {
			s.send(event.Exchange, answered(12, 1))
			s.wait(twoHours)
			c.play(s, n)
		}, c.at)
		if len(found) != 1 || string(found[0].FindingKind) != c.kind {
			t.Errorf("%s: %d findings", c.kind, len(found))
		}
	}
}

package score

import (
	"fmt"
	"regexp"
	"slices"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

var (
	sentenceEnd = regexp.MustCompile(`[.;] `)
	// A sentence that leaves the matter open claims nothing.
	hedge      = regexp.MustCompile(`(?i)\b(whether|either|may|might|nothing shows|not show)\b|crash\w*,? or\b|\bor (it |has )?crash`)
	notOrderly = regexp.MustCompile(`(?i)(without an|no|not an|not in an) orderly`)
	orderly    = regexp.MustCompile(`(?i)\borderly\b`)
	crash      = regexp.MustCompile(`(?i)\bcrash`)
)

// falsehood returns what is false in a finding, as far as a program can tell.
func falsehood(f Finding, r *truth.Recording) string {
	fault := r.Plan.Fault
	if contradicts(f.Kind, r) {
		return fmt.Sprintf("%s contradicts the fault", f.Kind)
	}
	// Forget is the one fault of these kinds that hits the connections to every broker.
	if slices.Contains(blamesBroker, f.Kind) && fault != plan.Forget && f.BrokerID != nil && *f.BrokerID != r.Plan.Broker {
		return fmt.Sprintf("%s blames broker %d, not %d", f.Kind, *f.BrokerID, r.Plan.Broker)
	}
	for _, sentence := range sentenceEnd.Split(f.Msg, -1) {
		if wrongEnding(sentence, fault) {
			return fmt.Sprintf("%s says %q", f.Kind, sentence)
		}
	}
	return ""
}

// wrongEnding reports whether a sentence is wrong about how a broker went.
func wrongEnding(sentence string, fault plan.Fault) bool {
	isOrderly := fault == plan.Restart || fault == plan.BelowMinISR
	switch {
	case hedge.MatchString(sentence):
		return false
	case notOrderly.MatchString(sentence):
		return isOrderly
	case orderly.MatchString(sentence):
		return !isOrderly
	case crash.MatchString(sentence):
		return fault != plan.Kill && fault != plan.MemberExits
	}
	return false
}

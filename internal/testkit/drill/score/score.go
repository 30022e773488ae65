// Package score compares kafkatap's report of a drill with the truth.
package score

import (
	"fmt"
	"slices"
	"strings"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

// Check is one thing that a report must get right. It reads as a line of the totals.
type Check string

// The checks.
const (
	HurtListed    Check = "hurt clients in impacts"
	DurationRight Check = "durations within 2 s or 20%"
	BystanderLeft Check = "unhurt bystanders not in impacts"
	CauseNamed    Check = "causes named"
	FindingTrue   Check = "findings with nothing false"
	Quiet         Check = "runs without a fault that are quiet"
)

// Checks lists them in the order of the totals.
var Checks = []Check{HurtListed, DurationRight, BystanderLeft, CauseNamed, FindingTrue, Quiet}

// Outcome is one check, applied to one client, finding or drill.
type Outcome struct {
	Check Check
	// Miss says what was wrong, and is empty if nothing was.
	Miss string
}

// Result is the score of one drill.
type Result []Outcome

// Misses returns what the report got wrong.
func (r Result) Misses() []string {
	var misses []string
	for _, o := range r {
		if o.Miss != "" {
			misses = append(misses, o.Miss)
		}
	}
	return misses
}

// Count returns how often a check passed, and how often it applied.
func (r Result) Count(check Check) (passed, applied int) {
	for _, o := range r {
		if o.Check != check {
			continue
		}
		applied++
		if o.Miss == "" {
			passed++
		}
	}
	return passed, applied
}

// Drill scores one report.
func Drill(r *truth.Recording, report Report) Result {
	var result Result
	for _, c := range r.Clients {
		result = append(result, checkClient(c, report.Impacts)...)
	}
	if r.Plan.Fault == plan.None {
		result = append(result, Outcome{Quiet, alarms(report.Findings)})
	} else {
		result = append(result, Outcome{CauseNamed, missingCause(causesOf(r.Plan), report.Findings)})
	}
	for _, f := range report.Findings {
		result = append(result, Outcome{FindingTrue, falsehood(f, r)})
	}
	return result
}

func missingCause(kinds []string, findings []Finding) string {
	var found []string
	for _, f := range findings {
		if slices.Contains(kinds, f.Kind) {
			return ""
		}
		found = append(found, f.Kind)
	}
	return fmt.Sprintf("no %s among %v", strings.Join(kinds, " or "), found)
}

func alarms(findings []Finding) string {
	var kinds []string
	for _, f := range findings {
		if f.Level != "info" && f.Level != "debug" {
			kinds = append(kinds, f.Kind)
		}
	}
	if len(kinds) == 0 {
		return ""
	}
	return "false alarm: " + strings.Join(kinds, ", ")
}

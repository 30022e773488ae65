// Package baseline says what changed between two reports. It compares only what
// both of them show, and keeps quiet about what chance can explain.
package baseline

import (
	"cmp"
	"slices"

	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

// rank orders the changes. Within one, the greater size comes first.
type rank int

const (
	measured rank = iota
	// outright is something that is there or not, such as a setting or an error.
	outright
	diagnosed
)

type change struct {
	report.Change
	rank rank
	size float64
}

type comparison struct {
	before, after *report.Report
	changes       []change
	notes         []string
}

// Compare returns the changes from one report to another, the largest first.
func Compare(before, after *report.Report) *report.Baseline {
	c := &comparison{before: before, after: after}
	c.findings()
	c.releases()
	if hasTraffic(before) && hasTraffic(after) {
		c.clients()
		c.topics()
		c.groups()
		c.apis()
		c.noteLimits()
	} else {
		c.note("Only findings and releases were compared. The rest needs exchanges on both sides: a capture, or events saved with -v.")
	}
	slices.SortStableFunc(c.changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(b.size, a.size), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.What, b.What))
	})
	s := &before.Summary
	result := &report.Baseline{Inputs: s.Inputs, First: s.First, DurationMillis: s.DurationMillis, Notes: c.notes, Changes: []report.Change{}}
	for _, found := range c.changes {
		result.Changes = append(result.Changes, found.Change)
	}
	return result
}

// hasTraffic is false for a cluster's answers, whose exchanges are kafkatap's own.
func hasTraffic(r *report.Report) bool {
	return r.Summary.Source != report.Cluster && r.Summary.Exchanges > 0
}

func (c *comparison) note(words string) { c.notes = append(c.notes, words) }

func (c *comparison) noteLimits() {
	s := &c.before.Summary
	if !slices.ContainsFunc(c.before.Clients, func(client *report.Client) bool { return client.APIVersions != nil }) {
		c.note("The baseline was saved by an earlier release, without settings, API versions and batch sizes. Give its capture to compare those.")
	}
	if s.Gaps+s.Encrypted > 0 {
		c.note("The baseline lacks some traffic: it has " + text.Counted(s.Gaps, "gap") + " and " + text.Counted(s.Encrypted, "TLS connection") + " without keys.")
	}
	if min(s.DurationMillis, c.after.Summary.DurationMillis) < shortestMillis {
		c.note("One side is too short to compare rates.")
	}
}

// differs adds a change if both sides know a value, and not the same one.
func (c *comparison) differs(kind, subject, what, before, after string) {
	if before != "" && after != "" && before != after {
		c.changes = append(c.changes, change{Change: report.Change{Kind: kind, Subject: subject, What: what, Before: before, After: after}, rank: outright, size: kindSizes[kind]})
	}
}

// kindSizes orders what changed outright: first the symptoms, then their likely causes.
var kindSizes = map[string]float64{"errors": 6, "client": 5, "topic": 5, "library": 4, "setting": 3, "release": 2, "version": 1}

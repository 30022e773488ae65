package baseline

import (
	"slices"
	"strconv"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/output/report"
)

// findings tells of those that are new, gone, or at another level.
func (c *comparison) findings() {
	before := gravestOfEach(c.before.Findings)
	after := gravestOfEach(c.after.Findings)
	for _, f := range c.after.Findings {
		key := keyOf(f)
		if after[key] != f || before[key] != nil && before[key].Level == f.Level {
			continue
		}
		was := "none"
		if before[key] != nil {
			was = before[key].Level.String()
		}
		c.finding(f, was, f.Level.String(), float64(f.Level))
	}
	for _, f := range c.before.Findings {
		if key := keyOf(f); before[key] == f && after[key] == nil {
			// What has gone comes after all that is new.
			c.finding(f, f.Level.String(), "none", float64(f.Level-event.Error-1))
		}
	}
}

func (c *comparison) finding(f *event.Event, before, after string, size float64) {
	found := report.Change{Kind: "finding", Subject: subjectOf(f), What: string(f.FindingKind), Before: before, After: after, Msg: f.Message()}
	c.changes = append(c.changes, change{Change: found, rank: diagnosed, size: size})
}

func gravestOfEach(findings []*event.Event) map[findingKey]*event.Event {
	gravest := map[findingKey]*event.Event{}
	for _, f := range findings {
		if key := keyOf(f); gravest[key] == nil || gravest[key].Level < f.Level {
			gravest[key] = f
		}
	}
	return gravest
}

type findingKey struct {
	kind    event.FindingKind
	subject string
}

func keyOf(f *event.Event) findingKey {
	general := *f
	general.ClientID = familyOf(f.ClientID)
	general.Group = familyOf(f.Group)
	return findingKey{kind: f.FindingKind, subject: subjectOf(&general)}
}

// subjectOf names the one party that a finding is most about.
func subjectOf(f *event.Event) string {
	switch {
	case f.Group != "":
		return "group " + f.Group
	case f.ClientID != "":
		return "client " + f.ClientID
	case f.Topic != "":
		return "topic " + f.Topic
	case f.BrokerID.Known:
		return "broker " + strconv.Itoa(int(f.BrokerID.Value))
	}
	return "the cluster"
}

func (c *comparison) releases() {
	c.differs("release", "the brokers", "release", releasesOf(c.before), releasesOf(c.after))
}

func releasesOf(r *report.Report) string {
	var releases []string
	for _, b := range r.Brokers {
		if b.Release != "" {
			releases = append(releases, b.Release)
		}
	}
	return joined(releases)
}

// joined gives a set of words in one order.
func joined(words []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), ", ")
}

package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
)

func TestALimitIsNotSaidToHaveHiddenTraffic(t *testing.T) {
	c := New(Options{})
	for _, reason := range []string{"more than 5 things", "more than 5 things; 2 others are left out"} {
		c.Event(&event.Event{Time: start, Level: event.Warn, Kind: event.Gap, Problem: event.Problem{Cause: event.CauseLimit, LeftOut: "things", Reason: reason}})
	}
	if s := c.Snapshot().Summary; s.Gaps != 0 || !slices.Equal(s.Notes, []string{"More than 5 things; 2 others are left out."}) {
		t.Errorf("%d gaps: %q", s.Gaps, s.Notes)
	}
}

func TestWriteToReadSaysWhenItMissesRecords(t *testing.T) {
	c := New(Options{})
	write := func(partition int32) {
		e := event.Event{Time: start, Kind: event.Exchange}
		e.API = "Produce"
		e.Partitions = []event.PartitionData{{Topic: "orders", Partition: partition, Records: 1, Offset: event.Some[int64](0)}}
		c.Event(&e)
	}
	const most = 100_000
	for partition := range int32(most) {
		write(partition)
	}
	write(0)
	if note := c.meter.Note(); note != "" {
		t.Errorf("within the limit: %s", note)
	}
	write(most)
	write(0)
	if notes := fmt.Sprint(c.Snapshot().Summary.Notes); !strings.Contains(notes, "write-to-read latency misses some records") {
		t.Errorf("past the limit: %s", notes)
	}
}

func TestAGraveFindingOutlastsManyLaterOnes(t *testing.T) {
	c := New(Options{MaxFindings: 4})
	for i := range 100 {
		e := event.Event{Time: start.Add(time.Duration(i) * time.Second), Level: event.Info, Kind: event.Finding}
		e.FindingID = fmt.Sprint("finding-", i)
		if i == 0 {
			e.Level = event.Error
		}
		c.Event(&e)
	}
	r := c.Snapshot()
	if len(r.Findings) > 20 || r.Findings[0].FindingID != "finding-0" || !strings.Contains(fmt.Sprint(r.Summary.Notes), "raise --max-findings") {
		t.Errorf("%d findings, first %s: %q", len(r.Findings), r.Findings[0].FindingID, r.Summary.Notes)
	}
}

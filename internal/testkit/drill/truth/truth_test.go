package truth

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func at(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

var window = Span{First: at(1000), Last: at(20000)}

// parse reads a log whose lines are separated by commas.
func parse(t *testing.T, lines string) []Entry {
	t.Helper()
	if lines == "" {
		return nil
	}
	entries, err := ParseLog([]byte(strings.ReplaceAll(lines, ", ", "\n") + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func describe(harms []Harm) string {
	var lines []string
	for _, h := range harms {
		lines = append(lines, fmt.Sprintf("%s p%d %d-%d x%d", h.Kind, h.Partition, h.First.UnixMilli(), h.Last.UnixMilli(), h.Records))
	}
	return strings.Join(lines, ", ")
}

func TestProducerHarm(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"nothing to send": {
			"1000 sent 0 1 -1, 1010 acknowledged 0 1 0, 15000 sent 0 2 -1, 15010 acknowledged 0 2 1", "",
		},
		"one partition stalls": {
			"2000 sent 0 1 -1, 3000 sent 1 2 -1, 3010 acknowledged 1 2 0, 9000 acknowledged 0 1 0",
			"write_stall p0 2000-9000 x0",
		},
		"a backlog drains": {
			"2000 sent 0 1 -1, 2000 sent 0 2 -1, 3500 acknowledged 0 1 0, 5000 acknowledged 0 2 1", "",
		},
		"failures are no progress": {
			"2000 sent 0 1 -1, 2010 failed 0 1 -1 too large, 2500 sent 0 2 -1, 2510 failed 0 2 -1, 3000 sent 0 3 -1, 3010 acknowledged 0 3 0",
			"write_lost p0 2000-3010 x2",
		},
		"cut to the capture": {"0 sent 0 1 -1, 30000 acknowledged 0 1 0", "write_stall p0 1000-20000 x0"},
		"before the capture": {"0 sent 0 1 -1, 10 failed 0 1 -1, 20 sent 0 2 -1, 30 acknowledged 0 2 0", ""},
	} {
		got := describe(ProducerHarm(parse(t, c.log), window))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestConsumerHarm(t *testing.T) {
	const three = "2000 acknowledged 0 1 0, 2000 acknowledged 0 2 1, 2000 acknowledged 0 3 2"
	for name, c := range map[string]struct{ written, log, want string }{
		"idle topic": {"2000 sent 0 1 -1", "", ""},
		"processed before the acknowledgement arrives": {"2010 acknowledged 0 1 0", "2000 processed 0 -1 0", ""},
		"a backlog drains": {three, "3500 processed 0 -1 0, 5000 processed 0 -1 1, 6500 processed 0 -1 2", ""},
		"stops":            {three, "2100 processed 0 -1 0", "read_stall p0 2100-20000 x0"},
		"repeats": {
			three, "2100 processed 0 -1 0, 2400 processed 0 -1 0, 2700 processed 0 -1 0, 3000 processed 0 -1 1, 3000 processed 0 -1 2",
			"reprocess p0 2100-3000 x2",
		},
		"skips": {three, "2100 processed 0 -1 0, 2200 processed 0 -1 2", "records_skipped p0 2200-2200 x1"},
		"a transaction's marker is no record": {
			"2000 acknowledged 0 1 0, 2000 acknowledged 0 2 2", "2100 processed 0 -1 0, 2200 processed 0 -1 2", "",
		},
	} {
		got := describe(ConsumerHarm(parse(t, c.log), parse(t, c.written), window))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEpisodes(t *testing.T) {
	harm := func(first, last int64) Harm { return Harm{Kind: ReadStall, Span: Span{at(first), at(last)}} }
	c := Client{Harms: []Harm{harm(8500, 11000), harm(2000, 8000), harm(3000, 6000), harm(20000, 23000), harm(23000, 26000)}}
	want := []Episode{
		{Span: Span{at(2000), at(11000)}, Kinds: []Kind{ReadStall}, Serious: true},
		{Span: Span{at(20000), at(26000)}, Kinds: []Kind{ReadStall}},
	}
	same := func(a, b Episode) bool {
		return a.Span == b.Span && a.Serious == b.Serious && slices.Equal(a.Kinds, b.Kinds)
	}
	if got := c.Episodes(); !slices.EqualFunc(got, want, same) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseLog(t *testing.T) {
	entries, err := ParseLog([]byte("1000 sent 0 1 -1\n1001 ackno"))
	if err != nil || len(entries) != 1 {
		t.Errorf("a line that is still being written: got %v, %v", entries, err)
	}
	_, err = ParseLog([]byte("1000 sent 0 1 -1\nException in thread main\n"))
	if err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a foreign line: got %v", err)
	}
}

package cli

import (
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"kafkatap/capture"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/text"
)

// tally counts events for the closing line.
type tally struct {
	connections, failedDials, exchanges, undecoded, encrypted, gaps, gapBytes, dropped int64
}

func (t *tally) count(e *event.Event) {
	switch e.Kind {
	case event.Exchange:
		t.exchanges++
	case event.ConnectionOpen:
		t.connections++
	case event.ConnectionFailed:
		if e.Reason != string(stream.DNSFailed) {
			t.failedDials++
		}
	case event.Undecoded:
		t.undecoded++
	case event.Gap:
		t.gaps = t.gaps + 1
		t.gapBytes += e.Bytes.Value
	case event.TLS:
		if !e.Decrypted.Value && e.Level > event.Debug {
			t.encrypted++
		}
	}
}

// close writes the source's notes and the closing line.
func (t *tally) close(stderr io.Writer, stats *capture.Stats, suggestVerbose bool) {
	counts := []string{text.Counted(t.connections, "Kafka connection"), text.Counted(t.exchanges, "exchange")}
	if t.failedDials > 0 {
		counts = append(counts, text.Counted(t.failedDials, "failed dial"))
	}
	var skipped []string
	skip := func(n int64, noun, why string) {
		if n > 0 {
			skipped = append(skipped, strings.TrimSpace(text.Counted(n, noun)+" "+why))
		}
	}
	if stats != nil {
		for _, note := range stats.Notes {
			say(stderr, note)
		}
		counts = append([]string{text.Counted(stats.Packets, "packet")}, counts...)
		skip(stats.Connections-t.connections-t.failedDials-t.encrypted, "connection", "without Kafka")
		skip(stats.Skipped.NotTCP, "packet", "not TCP")
		skip(stats.Skipped.Filtered, "packet", "filtered out")
		skip(stats.Skipped.LinkType, "packet", "of an unknown link type")
		skip(stats.Skipped.Malformed+stats.Skipped.Fragments, "packet", "malformed or incomplete")
		skip(stats.Skipped.Late, "packet", "too late to use")
		skip(stats.Dropped, "packet", "dropped by the kernel")
	}
	skip(t.encrypted, "TLS connection", "")
	skip(t.gaps, "gap", "("+humanize.IBytes(uint64(t.gapBytes))+")")
	skip(t.undecoded, "undecoded frame", "")
	skip(t.dropped, "event", "that could not be printed")
	line := strings.Join(counts, ", ")
	if skipped != nil {
		line += "; skipped " + strings.Join(skipped, ", ")
	}
	line += "."
	switch {
	case t.encrypted > 0 && stats != nil:
		line += " To see inside TLS, give --keylog the clients' secrets (an SSLKEYLOGFILE; see docs/tls.md), or use 'kafkatap proxy --command-config'."
	case t.encrypted > 0:
		line += " To see inside TLS, let the proxy speak it: use -b with --command-config."
	}
	if suggestVerbose && t.exchanges > 0 {
		line += " Add -v to see every exchange."
	}
	say(stderr, line)
}

package cli

import (
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"kafkatap/capture"
	"kafkatap/internal/output/tally"
	"kafkatap/internal/text"
)

// closingLine accounts for all of a run's input.
type closingLine struct {
	tally.Tally
	// stats is nil for a source without packets.
	stats          *capture.Stats
	unprinted      int64
	suggestVerbose bool
	// attached is set if keys were taken from processes.
	attached bool
}

// say writes the source's notes, and then the line.
func (l closingLine) say(stderr io.Writer) {
	if l.stats != nil {
		for _, note := range l.stats.Notes {
			say(stderr, note)
		}
	}
	line := strings.Join(l.seen(), ", ")
	if skipped := l.skipped(); skipped != nil {
		line += "; skipped " + strings.Join(skipped, ", ")
	}
	line += "."
	if l.Limits > 0 {
		line += " A limit left something out: see the gap events."
	}
	switch {
	case l.Encrypted() > 0 && l.attached:
		line += " Some TLS stayed encrypted, since the process gave no keys for it in time: see docs/tls.md."
	case l.Encrypted() > 0 && l.stats != nil:
		line += " To see inside TLS, give --keylog the clients' secrets (an SSLKEYLOGFILE; see docs/tls.md), or use 'kafkatap proxy --command-config'."
	case l.Encrypted() > 0:
		line += " To see inside TLS, let the proxy speak it: use -b with --command-config."
	}
	if l.suggestVerbose && l.Exchanges+l.ZooKeeperExchanges > 0 {
		line += " Add -v to see every exchange."
	}
	say(stderr, line)
}

func (l closingLine) seen() (counts []string) {
	if l.stats != nil {
		counts = append(counts, text.Counted(l.stats.Packets, "packet"))
	}
	// Whether TLS holds Kafka cannot be seen, so none is not a count to give.
	if l.Connections > 0 || l.Encrypted() == 0 {
		counts = append(counts, text.Counted(l.Connections, "Kafka connection"), text.Counted(l.Exchanges, "exchange"))
	}
	if l.ZooKeeperConnections > 0 {
		counts = append(counts, text.Counted(l.ZooKeeperConnections, "ZooKeeper connection"), text.Counted(l.ZooKeeperExchanges, "ZooKeeper exchange"))
	}
	if encrypted := l.Encrypted(); encrypted > 0 {
		count := text.Counted(encrypted, "TLS connection") + " without keys"
		if l.EncryptedSent > 0 {
			count += " (" + humanize.IBytes(uint64(l.EncryptedSent)) + " sent, " + humanize.IBytes(uint64(l.EncryptedReceived)) + " received)"
		}
		counts = append(counts, count)
	}
	if l.FailedDials > 0 {
		counts = append(counts, text.Counted(l.FailedDials, "failed dial"))
	}
	return counts
}

func (l closingLine) skipped() (skipped []string) {
	skip := func(n int64, noun, why string) {
		if n > 0 {
			skipped = append(skipped, strings.TrimSpace(text.Counted(n, noun)+" "+why))
		}
	}
	if stats := l.stats; stats != nil {
		skip(stats.Connections-l.Connections-l.FailedDials-l.Encrypted()-l.ZooKeeperConnections-l.ZooKeeperPeers, "connection", "without Kafka")
		skip(l.ZooKeeperPeers, "connection", "between ZooKeeper's servers")
		skip(stats.Skipped.NotTCP, "packet", "not TCP")
		skip(stats.Skipped.Filtered, "packet", "filtered out")
		skip(stats.Skipped.LinkType, "packet", "of an unknown link type")
		skip(stats.Skipped.Malformed+stats.Skipped.Fragments, "packet", "malformed or incomplete")
		skip(stats.Skipped.Late, "packet", "too late to use")
		skip(stats.Dropped, "packet", "dropped by the kernel")
	}
	skip(l.Gaps, "gap", "("+humanize.IBytes(uint64(l.GapBytes))+")")
	skip(l.PartialFrames, "partial frame", "("+humanize.IBytes(uint64(l.PartialBytes))+")")
	skip(l.Undecoded, "undecoded frame", "")
	skip(l.unprinted, "event", "that could not be printed")
	return skipped
}

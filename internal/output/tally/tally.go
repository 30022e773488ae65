// Package tally counts what a run saw and what it could not see, so that the
// closing line and the report give the same numbers.
package tally

import (
	"kafkatap/decode/event"
)

// Tally is the counts so far.
type Tally struct {
	// Connections are those in which Kafka could be read.
	Connections, FailedDials, Exchanges int64
	// ZooKeeperPeers are the connections between its servers, which are not decoded.
	ZooKeeperConnections, ZooKeeperExchanges, ZooKeeperPeers int64
	// EncryptedSent and EncryptedReceived are the clients' bytes in TLS without keys.
	EncryptedSent, EncryptedReceived int64
	Undecoded                        int64
	// Gaps hid traffic that should have been seen.
	Gaps, GapBytes int64
	// Limits counts the gaps that hid no traffic, but tell what a limit left out.
	Limits int64
	// PartialFrames were cut by the start of the capture or the end of their
	// connection. Most captures have some, and they hide no other traffic.
	PartialFrames, PartialBytes int64

	// Events that were saved without -v have only the handshakes.
	encryptedOpens, encryptedHandshakes int64
}

// Encrypted counts the TLS connections that may be Kafka and were not decrypted.
func (t *Tally) Encrypted() int64 { return max(t.encryptedOpens, t.encryptedHandshakes) }

// Weight is how many events a folded one stands for.
func Weight(e *event.Event) int64 { return max(e.Count.Value, 1) }

// Count takes in one event.
func (t *Tally) Count(e *event.Event) {
	switch e.Kind {
	case event.Exchange:
		t.Exchanges++
	case event.ConnectionOpen:
		if e.Encrypted {
			t.encryptedOpens++
		} else {
			t.Connections++
		}
	case event.ZooKeeperConnection:
		if e.ClientSpeaks == event.SpeaksZooKeeper {
			t.ZooKeeperConnections++
		} else {
			t.ZooKeeperPeers++
		}
	case event.ZooKeeperExchange:
		t.ZooKeeperExchanges += Weight(e)
	case event.EncryptedExchange:
		t.EncryptedSent += e.RequestBytes
		t.EncryptedReceived += e.ResponseBytes
	case event.ConnectionFailed:
		if e.Reason != event.ReasonDNS {
			t.FailedDials += Weight(e)
		}
	case event.Undecoded:
		t.Undecoded += Weight(e)
	case event.Gap:
		t.countGap(e)
	case event.TLS:
		if !e.Decrypted.Value && e.Level > event.Debug {
			t.encryptedHandshakes += Weight(e)
		}
	}
}

func (t *Tally) countGap(e *event.Event) {
	if e.Cause == event.CauseNetworkLoss {
		// Nobody got these bytes, so nothing was hidden.
		return
	}
	if e.LeftOut != "" {
		t.Limits += Weight(e)
		return
	}
	if e.Level == event.Debug {
		t.PartialFrames++
		t.PartialBytes += e.Bytes.Value
		return
	}
	t.Gaps += Weight(e)
	t.GapBytes += e.Bytes.Value
}

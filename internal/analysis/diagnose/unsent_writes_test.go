package diagnose_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/kafka"
)

func unconfirmed(e *event.Event) {
	e.Acks = event.Some[int16](0)
	e.Outcome = event.OutcomeNoResponseExpected
}

// writeAged sends a record that was made some time ago.
func (s *script) writeAged(age time.Duration, edits ...edit) {
	aged := func(e *event.Event) {
		e.Partitions[0].Offset = event.Opt[int64]{}
		e.Partitions[0].Timestamp = event.Some(s.now.Add(-age).UnixMilli())
	}
	s.send(event.Exchange, append([]edit{answered(kafka.Produce, 1), partition(0, 0), aged}, edits...)...)
}

// jam has TCP get nothing through for 10 s.
func (s *script) jam(what event.Trouble, from event.Party) {
	s.wait(1000)
	s.send(event.Network, trouble(what, from, 1000, false))
	s.wait(9000)
	s.send(event.Network, trouble(what, from, 10_000, true))
}

func TestASilenceEndsWhenTheBrokerReadsOnAWriteWithoutAcks(t *testing.T) {
	var found diagnosis
	s := &script{found.consumer(diagnose.Options{}), start}
	s.send(event.Exchange, answered(kafka.Metadata, 1))
	s.send(event.RequestWaiting, waiting(kafka.Produce, true), partition(0, 0), func(e *event.Event) { e.Partial = true })
	s.wait(8000)
	s.meanwhile(20, func() { s.writeAged(0, unconfirmed) })
	s.to.End()
	if !strings.Contains(found.text(), "answered nothing for 8 s, and closed nothing") {
		t.Error(found.text())
	}
}

func TestAWriterThatIsHeldUpWithNoRequestInSight(t *testing.T) {
	for name, c := range map[string]struct {
		edits []edit
		scene func(s *script)
		// finding is empty if nobody is hurt.
		finding, words string
	}{
		"acks=0 into a black hole": {
			[]edit{unconfirmed}, func(s *script) { s.jam(event.TroubleRetransmission, event.PartyClient) }, "packet_loss", "got nothing through for 10 s",
		},
		"acks=0 to a broker that does not read": {
			[]edit{unconfirmed}, func(s *script) { s.jam(event.TroubleZeroWindow, event.PartyBroker) }, "zero_window", "With acks=0",
		},
		"an answer that does not arrive, seen at the broker": {
			nil, func(s *script) { s.jam(event.TroubleRetransmission, event.PartyBroker) }, "packet_loss", "got nothing through for 10 s",
		},
		"records that piled up": {
			nil, func(s *script) { s.wait(10_000); s.writeAged(9750 * time.Millisecond) }, "unexplained", "they had waited in the client",
		},
		"nothing to say":    {nil, func(s *script) { s.wait(10_000); s.writeAged(0) }, "", ""},
		"a replay of a day": {nil, func(s *script) { s.wait(10_000); s.writeAged(24 * time.Hour) }, "", ""},
		"a cache's flushes": {nil, func(s *script) {
			s.wait(10_000)
			s.writeAged(2 * time.Second)
			for range 3 {
				for _, age := range []time.Duration{400, 300, 200, 100, 0} {
					s.writeAged(age * time.Millisecond)
				}
				s.wait(30_000)
				s.writeAged(29 * time.Second)
			}
		}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var found diagnosis
			s := &script{found.consumer(diagnose.Options{}), start}
			for range 20 {
				s.wait(250)
				s.writeAged(0, c.edits...)
			}
			c.scene(s)
			s.meanwhile(5, func() { s.writeAged(0, c.edits...) })
			s.to.End()
			if c.finding == "" {
				if len(found.impacts) > 0 {
					t.Fatal(found.text())
				}
				return
			}
			if !slices.Equal(found.kinds(), []string{c.finding}) || !strings.Contains(found.text(), c.words) || len(found.impacts) != 1 {
				t.Fatal(found.kinds(), found.text())
			}
			if i := found.impacts[0]; i.Status != event.StatusResolved || i.DurationMillis.Value < 9500 || i.DurationMillis.Value > 10_500 {
				t.Errorf("%s after %v ms", i.Status, i.DurationMillis.Value)
			}
		})
	}
}

package diagnose_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/testkit/drill/truth"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

// People mostly start to capture when the trouble has begun.
func TestACaptureTakenWithinAFaultNamesIt(t *testing.T) {
	for seed, want := range map[int]event.FindingKind{
		2013: event.FindingDeadConnection, // only retransmissions show the lost connection
		2022: event.FindingMemberEvicted,
		2042: event.FindingDeadConnection, // only dials, to a port that no Metadata has named
	} {
		drill, err := truth.Load(replay.Path(fmt.Sprintf("drills/%d.json", seed)))
		if err != nil {
			t.Fatal(err)
		}
		recording, err := reshape.Load(replay.Path(fmt.Sprintf("drills/%d.pcap.gz", seed)))
		if err != nil {
			t.Fatal(err)
		}
		within := slices.DeleteFunc(recording.Packets, func(p reshape.Packet) bool {
			return p.Time.Before(drill.Fault.First.Add(2500*time.Millisecond)) || p.Time.After(drill.Fault.Last.Add(-300*time.Millisecond))
		})
		var kinds []event.FindingKind
		for _, f := range findingsOf(t, reshape.Shape{}.Encode(within)) {
			kinds = append(kinds, f.FindingKind)
		}
		if !slices.Equal(kinds, []event.FindingKind{want}) {
			t.Errorf("%d: got %v, want %s", seed, kinds, want)
		}
	}
}

// A capture on one client's host lacks what the other clients would show.
func TestOneClientsTrafficShowsItsHarmAndTheCause(t *testing.T) {
	for _, c := range []struct {
		seed   int
		client string
		want   event.FindingKind
	}{
		{2016, "payments-api", event.FindingBrokerUnresponsive}, // acks=all, but no follower to wait for
		{10017, "payments-worker", event.FindingConsumerStalled},
		{10002, "trips-worker", event.FindingOffsetReset}, // its topic gets a name meanwhile
	} {
		recording, err := reshape.Load(replay.Path(fmt.Sprintf("drills/%d.pcap.gz", c.seed)))
		if err != nil {
			t.Fatal(err)
		}
		found := findingsOf(t, reshape.Shape{}.Encode(packetsOf(recording, c.client)))
		if len(found) != 1 || found[0].FindingKind != c.want || !slices.Contains(found[0].Hurt, c.client) {
			t.Errorf("%d: got %v", c.seed, found)
		}
	}
}

// A capture on one broker lacks the fetches and writes that go to the others.
func TestOneBrokersTrafficGivesNoFalseAlarm(t *testing.T) {
	recording, err := reshape.Load(replay.Path("drills/2012.pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	broker := netip.MustParseAddr("10.20.0.11")
	packets := slices.DeleteFunc(recording.Packets, func(p reshape.Packet) bool { return p.Src.Addr() != broker && p.Dst.Addr() != broker })
	for _, f := range findingsOf(t, reshape.Shape{}.Encode(packets)) {
		t.Error(f.Msg)
	}
}

// Without a whole Metadata answer, an assignment's topic id never gets the subscription's name.
func TestAShortSnapLengthGivesNoFalseAlarm(t *testing.T) {
	recording, err := reshape.Load(replay.Path("drills/3049.pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findingsOf(t, reshape.Shape{SnapLength: 256}.Encode(recording.Packets)) {
		t.Error(f.Msg)
	}
}

func TestAWriterWhoseNewLeaderIsOutOfSightIsNotHurt(t *testing.T) {
	hurt := hurtIn(func(s *script) {
		p := newPair(s)
		s.send(event.Exchange, by("writer", 1), answered(kafka.Produce, 1), partition(6, 0))
		s.send(event.LeaderChange, func(e *event.Event) { e.Partition, e.Leader = event.Some[int32](0), event.Some[int32](7) })
		p.wait(4500)
		s.send(event.ConnectionClose, by("writer", 1), func(e *event.Event) { e.ClosedBy = event.PartyBroker })
		p.wait(1000)
	})
	if hurt != nil {
		t.Error(hurt)
	}
}

func packetsOf(recording *reshape.Recording, clientID string) []reshape.Packet {
	own := map[netip.AddrPort]bool{}
	for _, p := range recording.Packets {
		isRequest := p.Src.Port() > p.Dst.Port()
		header := p.Payload[:min(len(p.Payload), 14+len(clientID))]
		own[p.Src] = own[p.Src] || isRequest && bytes.HasSuffix(header, []byte(clientID))
	}
	return slices.DeleteFunc(recording.Packets, func(p reshape.Packet) bool { return !own[p.Src] && !own[p.Dst] })
}

func TestReadersWaitWhileTooFewReplicasAreInSync(t *testing.T) {
	found := play(func(s *script, _ int) {
		s.send(event.PartitionState, func(e *event.Event) {
			e.Partition, e.Leader, e.Replicas, e.ISR = event.Some[int32](0), event.Some[int32](1), []int32{1, 2}, []int32{1, 2}
		})
		p := newPair(s)
		s.send(event.ISRChange, func(e *event.Event) {
			e.Partition, e.PreviousISR, e.ISR = event.Some[int32](0), []int32{1, 2}, []int32{1}
		})
		s.meanwhile(10, func() {
			p.write()
			p.heartbeat()
			p.send(event.Exchange, by("reader", 3), answered(kafka.Fetch, 500), fetched(p.read, p.read), func(e *event.Event) {
				e.Partitions[0] = event.PartitionData{Topic: "t", Offset: event.Some(int64(p.read)), HighWatermark: event.Some(int64(p.read))}
			})
		})
	}, 0)
	if len(found) != 1 || found[0].FindingKind != event.FindingUnderReplicated || !slices.Contains(found[0].Hurt, "reader") {
		t.Errorf("got %v", found)
	}
}

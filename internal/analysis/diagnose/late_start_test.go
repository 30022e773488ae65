package diagnose_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"kafkatap/decode/event"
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

func TestALeaderWithoutFollowersCannotBeWaitingForThem(t *testing.T) {
	recording, err := reshape.Load(replay.Path("drills/2016.pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	// These are the producer's ports. Its writes with acks=all are then all that waits.
	producer := slices.DeleteFunc(recording.Packets, func(p reshape.Packet) bool {
		return !slices.Contains([]uint16{39948, 39952, 57142}, max(p.Src.Port(), p.Dst.Port()))
	})
	found := findingsOf(t, reshape.Shape{}.Encode(producer))
	if len(found) != 1 || found[0].FindingKind != event.FindingBrokerUnresponsive {
		t.Errorf("got %v", found)
	}
}

package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
)

var noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)

func at(second int) time.Time { return noon.Add(time.Duration(second) * time.Second) }

// seen is a finding on broker 3 that lasts 10 s.
func seen(tap string, kind event.FindingKind, second int, changes ...func(*event.Event)) *event.Event {
	e := &event.Event{Time: at(second + 10), Kind: event.Finding, Level: event.Warn, Msg: "It happened. Hurt: app-" + tap + " waited."}
	e.Origin = event.Origin{Tap: tap, ClusterID: "c", Broker: "10.0.0.3:9092", BrokerID: event.Some[int32](3), ClientID: "app-" + tap}
	e.Diagnosis = event.Diagnosis{
		FindingID: fmt.Sprint(kind, "-", tap, second), FindingKind: kind, Status: event.StatusResolved,
		First: at(second), Last: at(second + 10), Hurt: []string{"app-" + tap},
	}
	for _, change := range changes {
		change(e)
	}
	return e
}

func TestWhatIsOneIncident(t *testing.T) {
	const (
		down      = event.FindingBrokerDown
		slow      = event.FindingZooKeeperSlow
		expired   = event.FindingZooKeeperSessionExpired
		contested = event.FindingZooKeeperContestedOwner
	)
	broker := func(id int32) func(*event.Event) { return func(e *event.Event) { e.BrokerID = event.Some(id) } }
	client := func(id string) func(*event.Event) { return func(e *event.Event) { e.ClientID = id } }
	group := func(name string) func(*event.Event) { return func(e *event.Event) { e.Group = name } }
	server := func(address string) func(*event.Event) { return func(e *event.Event) { e.Server = address } }
	ongoing := func(e *event.Event) { e.Status = event.StatusOngoing }
	noIDs := func(e *event.Event) { e.Origin = event.Origin{Tap: e.Tap, Broker: e.Broker} }
	for name, tc := range map[string]struct {
		findings []*event.Event
		// want has the taps of each finding.
		want string
	}{
		"clocks 40 s apart":       {[]*event.Event{seen("a", down, 0), seen("b", down, 40)}, "a+b"},
		"clocks 41 s apart":       {[]*event.Event{seen("a", down, 0), seen("b", down, 41)}, "a b"},
		"two brokers":             {[]*event.Event{seen("a", down, 0), seen("b", down, 0, broker(2))}, "a b"},
		"two clusters":            {[]*event.Event{seen("a", down, 0), seen("b", down, 0, func(e *event.Event) { e.ClusterID = "d" })}, "a b"},
		"two listeners":           {[]*event.Event{seen("a", down, 0), seen("b", down, 0, func(e *event.Event) { e.Broker = "kafka-3:9093" })}, "a+b"},
		"a tap that knows no ids": {[]*event.Event{seen("a", down, 0), seen("b", down, 0, noIDs)}, "a+b"},
		"two crashes in a row":    {[]*event.Event{seen("a", down, 0), seen("a", down, 20), seen("b", down, 3), seen("b", down, 23), seen("c", down, 19)}, "a+b a+b+c"},
		"a tap that died":         {[]*event.Event{seen("a", down, 0, ongoing), seen("b", down, 900)}, "a b"},
		"a tap that lives on":     {[]*event.Event{seen("alive", down, 0, ongoing), seen("b", down, 900)}, "alive+b"},
		"a late tap":              {[]*event.Event{seen("a", down, 0), seen("b", event.FindingUnreachableListener, 5)}, "a+b"},
		"an older fault":          {[]*event.Event{seen("a", down, 900), seen("alive", event.FindingUnreachableListener, 0, ongoing)}, "a alive"},
		"a healthy broker's writer": {
			[]*event.Event{seen("a", down, 0), seen("b", event.FindingReplicationWait, 1, broker(1))}, "a+b",
		},
		"a tap that knew better": {[]*event.Event{seen("a", down, 0), seen("a", event.FindingReplicationWait, 1)}, "a a"},
		"one group": {
			[]*event.Event{seen("a", event.FindingRebalanceStorm, 0, group("g")), seen("b", event.FindingRebalanceStorm, 0, group("g")), seen("c", event.FindingRebalanceStorm, 0, group("h"))}, "a+b c",
		},
		"one ZooKeeper server": {
			[]*event.Event{seen("a", slow, 0, server("zk-1:2181")), seen("b", slow, 0, server("zk-1:2181"), noIDs), seen("c", slow, 0, server("zk-2:2181"))}, "a+b c",
		},
		"one broker's session": {[]*event.Event{seen("a", expired, 0), seen("b", expired, 0), seen("c", expired, 0, broker(2))}, "a+b c"},
		"one group's claims":   {[]*event.Event{seen("a", contested, 0, group("g")), seen("b", contested, 0, group("g")), seen("c", contested, 0, group("h"))}, "a+b c"},
		"one application": {
			[]*event.Event{seen("a", event.FindingTinyBatches, 0, client("producer-1")), seen("b", event.FindingTinyBatches, 0, client("producer-2"), broker(1)), seen("c", event.FindingTinyBatches, 0)}, "a+b c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			joined, _ := Fleet{Skew: DefaultSkew, LastHeard: map[string]time.Time{"alive": at(1000)}}.Join(tc.findings, nil)
			var got []string
			for _, f := range joined {
				if f.Taps == nil {
					f.Taps = []string{f.Tap}
				}
				got = append(got, strings.Join(f.Taps, "+"))
			}
			slices.Sort(got)
			if strings.Join(got, " ") != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestJoinedFindingKeepsAllHarmAndItsConsequences(t *testing.T) {
	a := seen("a", event.FindingBrokerDown, 0, func(e *event.Event) { e.Status = event.StatusOngoing })
	b := seen("b", event.FindingBrokerDown, 5)
	node := seen("node", event.FindingBrokerDown, 2, func(e *event.Event) { e.Hurt = a.Hurt })
	move := seen("a", event.FindingLeaderMove, 9, func(e *event.Event) { e.CausedBy = a.FindingID })
	stall := func(f *event.Event, client string, millis float64) *event.Event {
		e := seen(f.Tap, event.ImpactWriteStall, 0)
		e.FindingID = f.FindingID
		e.Client = client
		e.ClientID = "producer-1"
		e.DurationMillis = event.Some(millis)
		e.Msg = fmt.Sprint("It waited ", millis, ".")
		return e
	}
	findings, impacts := Fleet{Skew: DefaultSkew}.Join([]*event.Event{a, b, node, move}, []*event.Event{
		stall(a, "10.1.0.1:40000", 7), stall(node, "10.1.0.1:40002", 7), stall(b, "127.0.0.1:40000", 9), stall(node, "127.0.0.1:40000", 8),
	})
	if len(findings) != 2 || len(impacts) != 3 || !slices.Equal(impacts[0].Taps, []string{"a", "node"}) {
		t.Fatalf("%d findings and %d impacts", len(findings), len(impacts))
	}
	outage := findings[0]
	const want = "It happened. That is the view from node, one of 3 taps that saw it; some did not see it end. It hurt 3 clients. The worst case: It waited 9."
	if outage.Msg != want || outage.Status != event.StatusOngoing || !slices.Equal(outage.Hurt, []string{"app-a", "app-b"}) || outage.First != at(0) || outage.Last != at(15) {
		t.Errorf("%+v: %s", outage.Diagnosis, outage.Msg)
	}
	for _, id := range []string{findings[1].CausedBy, impacts[0].FindingID, impacts[1].FindingID, impacts[2].FindingID} {
		if id != outage.FindingID {
			t.Errorf("%s is no finding", id)
		}
	}
}

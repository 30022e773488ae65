package cli

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/reshape"
	"kafkatap/internal/zookeeper"
)

// jute writes integers, strings and booleans as ZooKeeper does. Bytes go in as they are.
func jute(values ...any) (b []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			b = binary.BigEndian.AppendUint32(b, uint32(v))
		case string:
			b = append(append(b, jute(len(v))...), v...)
		default:
			b, _ = binary.Append(b, binary.BigEndian, v)
		}
	}
	return b
}

// zooKeeperScene makes up the traffic of one server, for what no recording has.
type zooKeeperScene struct {
	now     time.Duration
	packets []reshape.Packet
	sent    map[[2]netip.AddrPort]uint32
}

var sceneServer = netip.MustParseAddrPort("10.0.0.5:2181")

func sceneClient(n byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, n}), 40000)
}

func (s *zooKeeperScene) packet(from, to netip.AddrPort, flags reshape.Flags, payload []byte) {
	if s.sent == nil {
		s.sent = map[[2]netip.AddrPort]uint32{}
	}
	s.now += time.Millisecond
	way := [2]netip.AddrPort{from, to}
	s.packets = append(s.packets, reshape.Packet{
		Time: time.Unix(1e9, 0).Add(s.now), Src: from, Dst: to, Flags: flags | reshape.ACK, Payload: payload,
		Seq: 1 + s.sent[way], Ack: 1 + s.sent[[2]netip.AddrPort{to, from}],
	})
	s.sent[way] += uint32(len(payload))
}

func (s *zooKeeperScene) ask(client byte, latency time.Duration, request, reply []byte) {
	s.packet(sceneClient(client), sceneServer, reshape.PSH, jute(string(request)))
	s.now += latency
	s.packet(sceneServer, sceneClient(client), reshape.PSH, jute(string(reply)))
}

func (s *zooKeeperScene) connect(client byte) {
	password := strings.Repeat("p", 16)
	s.ask(client, 0, jute(0, int64(0), 6000, int64(0), password), jute(0, 6000, int64(client), password))
}

func (s *zooKeeperScene) ping(client byte) {
	s.ask(client, 0, jute(-2, zookeeper.Ping), jute(-2, int64(1), 0))
}

// create makes an ephemeral znode.
func (s *zooKeeperScene) create(client byte, latency time.Duration, path, data string, code zookeeper.Code) {
	reply := jute(1, int64(1), code)
	if code == 0 {
		reply = jute(reply, path)
	}
	s.ask(client, latency, jute(1, zookeeper.Create, path, data, 0, 1), reply)
}

// findings returns the last message of each finding at warn or above.
func (s *zooKeeperScene) findings(t *testing.T) map[event.FindingKind]string {
	found := map[event.FindingKind]string{}
	for _, e := range readShaped(t, reshape.NewRecording(slices.Clone(s.packets)), reshape.Shape{}) {
		if e.Kind == event.Finding && e.Level >= event.Warn {
			found[e.FindingKind] = e.Msg
		}
	}
	return found
}

func expectFindings(t *testing.T, name string, s *zooKeeperScene, want map[event.FindingKind]string) {
	t.Helper()
	found := s.findings(t)
	if len(found) != len(want) {
		t.Errorf("%s: found %q", name, found)
	}
	for kind, pattern := range want {
		expectInOrder(t, name, found[kind], pattern)
	}
}

func TestSlowZooKeeper(t *testing.T) {
	for name, c := range map[string]struct {
		writes  int
		latency time.Duration
		want    map[event.FindingKind]string
	}{
		"a few slow writes": {4, 300 * time.Millisecond, nil},
		"a run of them":     {5, 300 * time.Millisecond, map[event.FindingKind]string{event.FindingZooKeeperSlow: `10.0.0.5:2181 .* 5 requests .* Only writes`}},
		"a stall":           {1, 2 * time.Second, map[event.FindingKind]string{event.FindingZooKeeperSlow: `up to 2.* \(create\)`}},
	} {
		var s zooKeeperScene
		s.connect(11)
		for range c.writes {
			s.create(11, c.latency, "/app/lock", "", 0)
			s.ping(11)
		}
		expectFindings(t, name, &s, c.want)
	}
}

func TestContestedOwner(t *testing.T) {
	for claims, want := range map[int]map[event.FindingKind]string{
		2: nil,
		4: {event.FindingZooKeeperContestedOwner: `group g, consumer g_b could not claim jobs-0: .* held by g_a`},
	} {
		var s zooKeeperScene
		s.connect(101)
		s.connect(102)
		s.create(101, 0, "/kafka/consumers/g/owners/jobs/0", "g_a-0", 0)
		for range claims {
			s.create(102, 0, "/kafka/consumers/g/owners/jobs/0", "g_b-0", zookeeper.NodeExists)
			s.now += 2 * time.Second
			s.ping(101)
		}
		expectFindings(t, "claims", &s, want)
	}
}

func TestHowABrokersSessionEnds(t *testing.T) {
	closeAfter := func(silence time.Duration) func(*zooKeeperScene) {
		return func(s *zooKeeperScene) {
			s.now += silence
			s.packet(sceneServer, sceneClient(11), reshape.FIN, nil)
		}
	}
	for name, c := range map[string]struct {
		end  func(*zooKeeperScene)
		want map[event.FindingKind]string
	}{
		"closed":             {end: func(s *zooKeeperScene) { s.ask(11, 0, jute(2, zookeeper.CloseSession), jute(2, int64(2), 0)) }},
		"ZooKeeper restarts": {end: closeAfter(time.Second)},
		"frozen": {end: closeAfter(7 * time.Second), want: map[event.FindingKind]string{
			event.FindingZooKeeperSessionExpired: `0xb of broker 1 .* timeout of 6 s.* paused`, event.FindingBrokerDown: `session expired`,
		}},
		"killed": {end: func(s *zooKeeperScene) { s.packet(sceneClient(11), sceneServer, reshape.RST, nil) }, want: map[event.FindingKind]string{
			event.FindingZooKeeperSessionExpired: `broker 1 .* killed`, event.FindingBrokerDown: `without an orderly shutdown`,
		}},
	} {
		var s zooKeeperScene
		s.connect(11)
		s.create(11, 0, "/brokers/ids/1", `{"host":"10.0.0.11","port":9092}`, 0)
		c.end(&s)
		for range 10 {
			s.now += 2 * time.Second
			s.ping(12)
		}
		expectFindings(t, name, &s, c.want)
	}
}

func TestABrokerKnownOnlyAsTheControllerGoesWithItsSession(t *testing.T) {
	var s zooKeeperScene
	s.connect(11)
	s.create(11, 0, "/controller", `{"version":1,"brokerid":1,"timestamp":"1"}`, 0)
	s.now += 7 * time.Second
	s.packet(sceneServer, sceneClient(11), reshape.FIN, nil)
	for range 5 {
		s.now += 2 * time.Second
		s.ping(12)
	}
	expectFindings(t, "frozen", &s, map[event.FindingKind]string{
		event.FindingZooKeeperSessionExpired: `broker 1`, event.FindingBrokerDown: `Broker 1 .*session expired`,
	})
}

func TestAnExpiryIsTheCauseOfWhatFollows(t *testing.T) {
	for name, hurt := range map[string]string{"zk-expiry": "payments-writer", "zk-consumers": "billing"} {
		last := map[event.FindingKind]*event.Event{}
		for _, e := range readShaped(t, zooKeeperRecording(t, name, false), reshape.Shape{}) {
			if e.Kind == event.Finding && e.ReplacedBy == "" {
				last[e.FindingKind] = e
			}
		}
		expiry := last[event.FindingZooKeeperSessionExpired]
		if expiry == nil {
			t.Fatalf("%s has no expiry", name)
		}
		victims := expiry.Hurt
		for _, kind := range []event.FindingKind{event.FindingBrokerDown, event.FindingControllerFailover} {
			if f := last[kind]; f != nil && f.CausedBy == expiry.FindingID {
				victims = append(victims, f.Hurt...)
			} else if expiry.BrokerID.Known {
				t.Errorf("%s: %s does not follow from the expiry", name, kind)
			}
		}
		if !slices.Contains(victims, hurt) {
			t.Errorf("%s: %v were hurt", name, victims)
		}
	}
}

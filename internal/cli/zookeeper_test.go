package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
	"kafkatap/internal/zookeeper"
)

var zooKeeperRecordings = []string{"zk-topic", "zk-consumers", "zk-expiry", "zk-secrets"}

// zooKeeperRecording returns the packets of a recording: all, or only ZooKeeper's.
func zooKeeperRecording(t *testing.T, name string, alone bool) *reshape.Recording {
	t.Helper()
	packed, err := os.ReadFile(replay.Path("zookeeper/" + name + ".pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	file, _ := io.ReadAll(reader)
	path := filepath.Join(t.TempDir(), "unpacked.pcap")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	recording, err := reshape.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return reshape.NewRecording(slices.DeleteFunc(recording.Packets, func(p reshape.Packet) bool {
		return alone && p.Src.Port() != zookeeper.DefaultPort && p.Dst.Port() != zookeeper.DefaultPort
	}))
}

func readShaped(t *testing.T, r *reshape.Recording, shape reshape.Shape, flags ...string) []*event.Event {
	t.Helper()
	return parseEvents(t, runCommand(t, r.Reshape(shape).File, append([]string{"read", "-v", "-o", "json", "-"}, flags...)...).stdout)
}

// transaction is a line of ZooKeeper's own log.
type transaction struct {
	Zxid              int64
	Cxid              int32
	Session, Op, Path string
	Err               int16
	Parts             []transaction
}

// isIn reports whether an event is this transaction as the wire shows it.
func (txn transaction) isIn(e *event.Event) bool {
	switch {
	case txn.Op == "createSession":
		return e.State == event.StateOpened && e.SessionID == txn.Session
	case txn.Op == "closeSession" && txn.Cxid == 0:
		// In mid-stream the id may show only when the client comes back.
		return (e.State == event.StateExpired || e.State == event.StateRefused) && e.SessionID == txn.Session
	case e.Kind != event.ZooKeeperExchange || e.SessionID != txn.Session || !e.Zxid.Is(txn.Zxid) || !e.Xid.Is(txn.Cxid):
		return false
	case txn.Op == "error":
		return e.ErrorCode.Is(txn.Err)
	case txn.Op == "multi":
		return slices.EqualFunc(txn.Parts, e.Parts, func(logged transaction, seen event.Part) bool {
			return logged.Op == "error" && e.Error != "" || logged.Op == seen.Op && logged.Path == seen.Path
		})
	}
	return e.Op == txn.Op && e.Path == txn.Path
}

func TestEveryWriteInZooKeepersLogIsThere(t *testing.T) {
	for i, name := range zooKeeperRecordings {
		log, err := os.ReadFile(replay.Path("zookeeper/" + name + ".txns.jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		recording := zooKeeperRecording(t, name, false)
		for _, shape := range []reshape.Shape{{}, {SegmentSize: 7, PortShift: 100 + i, Reorder: 0.05, Duplicate: 0.05}} {
			events := readShaped(t, recording, shape)
			for line := range strings.Lines(string(log)) {
				var txn transaction
				if err := json.Unmarshal([]byte(line), &txn); err != nil {
					t.Fatal(err)
				}
				if !slices.ContainsFunc(events, txn.isIn) {
					t.Errorf("%s, as %+v, lacks %s", name, shape, line)
				}
			}
			for _, e := range events {
				if e.Kind == event.Undecoded || e.Error == "NETWORK_EXCEPTION" {
					t.Errorf("%s: %s", name, e.Msg)
				}
			}
		}
	}
}

func TestZooKeeperIsNeverTakenForKafka(t *testing.T) {
	for _, name := range append(zooKeeperRecordings, "every-op") {
		recording := zooKeeperRecording(t, name, true)
		for seed := range 6 {
			shape := reshape.Shape{
				Seed: uint64(seed), PortShift: 7, Start: seed * 9, Drop: 0.05 * float64(seed%2),
				SegmentSize: []int{0, 0, 30}[seed%3], SnapLength: []int{0, 0, 0, 0, 0, 90}[seed],
			}
			var flags []string
			// On a port that is named as Kafka's, a stream that begins inside a frame is Kafka's.
			if seed >= 3 && shape.SegmentSize == 0 {
				flags = []string{"--port", "2188"}
			}
			found := 0
			for _, e := range readShaped(t, recording, shape, flags...) {
				if e.Kind == event.ZooKeeperExchange {
					found++
				}
				if e.Kind == event.Exchange || e.Kind == event.ConnectionOpen || e.Kind == event.Undecoded || e.FindingKind == event.FindingZooKeeperSlow {
					t.Fatalf("%s, as %+v: %s", name, shape, e.Msg)
				}
			}
			if found == 0 {
				t.Errorf("%s, as %+v, has no exchange", name, shape)
			}
		}
	}
}

func TestEveryOperationIsRead(t *testing.T) {
	var seen []string
	for _, e := range readShaped(t, zooKeeperRecording(t, "every-op", true), reshape.Shape{}, "-V") {
		if e.Kind == event.Undecoded || e.Kind == event.Gap {
			t.Error(e.Msg)
		}
		seen = append(seen, e.Op)
	}
	// A check is only ever a part of a multi, and this client sends setWatches2.
	for _, op := range zookeeper.OpNames() {
		isWord := zookeeper.MatchCommand([]byte(op)) == zookeeper.Yes
		if !slices.Contains(seen, op) && !isWord && op != "check" && op != "setWatches" {
			t.Errorf("no %s", op)
		}
	}
}

func TestZooKeepersSecretsStayOut(t *testing.T) {
	secrets := regexp.MustCompile(`FAKE-[a-z-]*password|iK50rrlm|stored_key=|encryptedPassword|response=[0-9a-f]{32}`)
	for _, name := range []string{"zk-secrets", "every-op"} {
		path := replay.Path("zookeeper/" + name + ".pcap.gz")
		for _, flags := range [][]string{{"-Vx"}, {"-Vx", "--records"}} {
			shown := runCommand(t, nil, append([]string{"read", "-o", "json", path}, flags...)...).stdout
			for _, e := range parseEvents(t, shown) {
				frames, _ := hex.DecodeString(e.RequestHex + e.ResponseHex)
				shown += string(frames)
				if e.Op == "connect" && !bytes.Contains(frames, bytes.Repeat([]byte("*"), 16)) {
					t.Errorf("%s shows a session's password", name)
				}
			}
			if secret := secrets.FindString(shown); secret != "" {
				t.Errorf("%s %v shows %s", name, flags, secret)
			}
			if strings.Contains(shown, "FAKE-znode-data") != (len(flags) > 1) {
				t.Errorf("%s %v is wrong to show, or to hide, a znode's data", name, flags)
			}
		}
	}
}

// expectInOrder looks for patterns, each after the last.
func expectInOrder(t *testing.T, name, output string, patterns ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(output), " ")
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			t.Errorf("%s: no %q in its place in\n%s", name, pattern, output)
			return
		}
		rest = rest[at[1]:]
	}
}

func TestATopicsCreationIsOneStory(t *testing.T) {
	got := runCommand(t, nil, "read", replay.Path("zookeeper/zk-topic.pcap.gz")).stdout
	expectInOrder(t, "zk-topic", got, `asked to create topic orders`, `the watch of broker 1 on /brokers/topics fired`,
		`broker 1 wrote the first state of orders-1: leader 3`, `told broker 3 to become leader of orders-1`)
	expectInOrder(t, "zk-topic", got, `broker 1 finished the reassignment`, `finished the election`, `finished the deletion of topic orders`)
	// ZooKeeper and the controller's requests both reveal each of these.
	for _, change := range []string{"the leader of orders-0 moved", "went from [2,3] to [2,3,1]", "the controller is now", "broker 2 registered"} {
		if n := strings.Count(got, change); n != 1 {
			t.Errorf("%q is told %d times", change, n)
		}
	}
}

func TestALateFetchDoesNotBringBackADeletedTopic(t *testing.T) {
	got := runCommand(t, nil, "report", replay.Path("zookeeper/zk-topic.pcap.gz")).stdout
	expectInOrder(t, "zk-topic", got, `TOPICS topic partitions orders \(deleted\) 3 ZOOKEEPER SESSIONS`)
}

// withChroot puts a prefix before every path. The frames of these recordings never span packets.
func withChroot(r *reshape.Recording) *reshape.Recording {
	packets := slices.Clone(r.Packets)
	grown := map[string]uint32{}
	paths := regexp.MustCompile(`(?s)\x00\x00\x00./(brokers|controller|consumers|config|admin|cluster)`)
	for i := range packets {
		p := &packets[i]
		direction := fmt.Sprint(p.Src, p.Dst)
		p.Seq += grown[direction]
		p.Ack += grown[fmt.Sprint(p.Dst, p.Src)]
		var payload []byte
		for rest := p.Payload; len(rest) > 0; {
			end := 4 + int(rest[2])<<8 + int(rest[3])
			body := paths.ReplaceAllFunc(rest[4:end], func(path []byte) []byte {
				return slices.Concat([]byte{0, 0, 0, path[3] + 4}, []byte("/a/b"), path[4:])
			})
			payload = append(append(payload, 0, 0, byte(len(body)>>8), byte(len(body))), body...)
			rest = rest[end:]
		}
		grown[direction] += uint32(len(payload) - len(p.Payload))
		p.Payload = payload
	}
	return reshape.NewRecording(packets)
}

func TestTheReportTellsTheStoryFromZooKeeperAlone(t *testing.T) {
	for name, story := range map[string][]string{
		"zk-topic": {
			`zookeeper_client`, `the controller is now node 1 \(epoch 1\)`, `broker 1 registered`, `create topic orders`, `retention.ms, value=3600000`,
			`reassign orders`, `moved from broker 2 to broker 3`, `elect leader orders`, `delete topic orders`,
			`1 10.30.0.11:9092 controller`, `orders \(deleted\) 3`, `0x1a2ae4dc73e0002 broker 2 10.30.0.12 10.30.0.5:2181 6 s 2.0 s`,
		},
		"zk-consumers": {
			`zookeeper_session_expired`, `reader1-\S+ .*?expired`, `reader1-\S+ has clicks \[0,1\], \S+ has clicks \[2\]`, `reader2-\S+ has clicks \[0,1,2\]`,
			`clicks-2 3 3,1 3,1`, `billing zookeeper 0 3`, `clicks-0 44 billing clicks-1 44 billing clicks-2 43`,
			`0x1a2ae4e232a0004 consumer billing_reader1\S+ 10.30.0.102 \S+ 6 s 7.9 s \S+ expired at 17:45:18`,
		},
		"zk-expiry": {
			`zookeeper_session_expired`, `of broker 1 .*?expired`, `broker_down`, `controller_failover`, `from node 1`,
			`2 10.30.0.12:9092 controller`, `payments-1 2 1,2,3 2,3,1`,
			`0x100002d01e20000 broker 1 10.30.0.11 \S+ ~18 s 19.9 s - expired at 17:46:11`, `0x100002d01e20002 broker 3`,
		},
	} {
		recording := zooKeeperRecording(t, name, true)
		expectInOrder(t, name, runCommand(t, recording.Reshape(reshape.Shape{}).File, "report", "-").stdout, story...)
		expectInOrder(t, name+" in a chroot", runCommand(t, withChroot(recording).Reshape(reshape.Shape{}).File, "report", "-").stdout, story...)
	}
}

func TestFiltersWorkOnZooKeeper(t *testing.T) {
	for filter, want := range map[string]int{
		`op == "multi" && error == "NodeExists"`:                1,
		`parts.path == "/controller" && zxid == 79`:             1,
		`request.parts.path == "/brokers/ids/1"`:                1,
		`source == "zookeeper" && event == "controller_change"`: 1,
	} {
		got := runCommand(t, nil, "read", "-o", "json", "-V", "-Y", filter, replay.Path("zookeeper/zk-expiry.pcap.gz"))
		if n := len(parseEvents(t, got.stdout)); n != want {
			t.Errorf("%s matches %d: %s", filter, n, got.stderr)
		}
	}
}

func TestDecodeReadsZooKeeper(t *testing.T) {
	const getData, noNode = "0000000f0000000700000004000000022f6101", "0000001000000007000000000000002affffff9b"
	expectInOrder(t, "a pair", runCommand(t, nil, "decode", getData+noNode).stdout, `ZooKeeper getData /a, xid 7, zxid 42: NoNode`, `watch: true`)
	expectInOrder(t, "no length", runCommand(t, nil, "decode", getData[8:]).stdout, `ZooKeeper getData /a, xid 7`)
	expectInOrder(t, "a ping", runCommand(t, nil, "decode", "00000008fffffffe0000000b").stdout, `ZooKeeper ping`)
}

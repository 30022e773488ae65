//go:build integration && linux

package endtoend

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

func TestZooKeeper(t *testing.T) {
	cluster := lab.New(t, lab.Options{Version: "2.8.2", Brokers: 2, Properties: []string{"zookeeper.session.timeout.ms=12000"}})
	t.Run("the proxy forwards it", func(t *testing.T) { proxyZooKeeper(t, cluster) })
	t.Run("live names an expired session", func(t *testing.T) { expireASession(t, cluster) })
}

func proxyZooKeeper(t *testing.T, cluster *lab.Cluster) {
	listen := listenAddress("127.0.0.1")
	saved := filepath.Join(t.TempDir(), "proxy.pcapng")
	proxy := start(t, exec.Command(kafkatap, "proxy", "-o", "json", "-v", "--listen", listen, "-b", cluster.Addr(1, 2181), "-w", saved))
	proxy.await("listening on")
	c := must(net.Dial("tcp", listen))
	defer c.Close()
	check(c.SetDeadline(time.Now().Add(waitLimit)))
	ask := func(request []byte) []byte {
		must(c.Write(kbin.AppendBytes(nil, request)))
		return readSized(c)
	}
	const lastZxid, timeout, session = "\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x75\x30", "\x00\x00\x00\x00\x00\x00\x00\x00"
	password := ask(kbin.AppendBytes([]byte("\x00\x00\x00\x00"+lastZxid+timeout+session), make([]byte, 16)))[20:36]
	// Small xids are also versions of Produce, whose responses the proxy would rewrite.
	const getData = 4
	for xid := range int32(20) {
		request := append(kbin.AppendBytes(kbin.AppendInt32(kbin.AppendInt32(nil, xid+1), getData), []byte("/brokers/ids/2")), 0)
		if reply := ask(request); !bytes.Contains(reply, []byte(cluster.Addr(2, lab.Plaintext))) {
			t.Fatalf("the reply is %q", reply)
		}
	}
	proxy.awaitEvent("the last read", func(e event.Event) bool { return e.Xid.Is(20) && e.Path == "/brokers/ids/2" })
	c.Close()
	proxy.stop()

	if bytes.Contains(must(os.ReadFile(saved)), password) {
		t.Error("the saved traffic has the session's password")
	}
	for _, events := range [][]event.Event{proxy.events(), parseEvents(t, run(t, exec.Command(kafkatap, "read", "-v", "-o", "json", saved)))} {
		expectAllDecoded(t, events)
		if slices.ContainsFunc(events, func(e event.Event) bool { return e.Kind == event.Exchange }) {
			t.Error("something was taken for Kafka")
		}
		if !slices.ContainsFunc(events, func(e event.Event) bool { return e.Kind == event.BrokerState && e.Rack == "rack-2" }) {
			t.Error("broker 2's registration was not read")
		}
	}
}

func readSized(c net.Conn) []byte {
	size := make([]byte, 4)
	must(io.ReadFull(c, size))
	frame := make([]byte, binary.BigEndian.Uint32(size))
	must(io.ReadFull(c, frame))
	return frame
}

// expireASession starts live when the brokers' sessions are open already, and all
// come from one address, so only the znodes can tell whose has expired.
func expireASession(t *testing.T, cluster *lab.Cluster) {
	const topic, writer = "payments", "payments-writer"
	network := strings.TrimSuffix(cluster.Host(1), ".11") + ".0/24"
	live := start(t, exec.Command(kafkatap, "live", "-i", "lo", "-v", "-o", "json", "--host", network))
	live.await("capturing on")
	client := must(kgo.NewClient(kgo.SeedBrokers(cluster.Addrs(lab.Plaintext)...), kgo.ClientID(writer), kgo.UnknownTopicRetries(-1),
		kgo.MetadataMinAge(250*time.Millisecond), kgo.DisableIdempotentWrite()))
	defer client.Close()
	replicas := []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{2, 1}}}
	request := kmsg.CreateTopicsRequest{TimeoutMillis: 60000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: replicas}}}
	check(kerr.ErrorForCode(must(request.RequestWith(patiently(t), client)).Topics[0].ErrorCode))
	check(client.ProduceSync(patiently(t), &kgo.Record{Topic: topic}).FirstErr())

	writing, stopWriting := context.WithCancel(t.Context())
	defer stopWriting()
	go func() {
		for writing.Err() == nil {
			client.ProduceSync(writing, &kgo.Record{Topic: topic})
			time.Sleep(200 * time.Millisecond)
		}
	}()
	live.awaitEvent("both brokers' pings", pingsOnTwoConnections())

	thaw := freeze(t, cluster, 2)
	eventually(t, func() error { return namesTheExpiry(live.events(), writer) })
	thaw()
	live.awaitEvent("its return", func(e event.Event) bool { return e.Change == event.ChangeRegistered && e.BrokerID.Is(2) })
	stopWriting()
	live.stop()

	creations := slices.DeleteFunc(live.events(), func(e event.Event) bool { return e.ActionName != event.ActionCreateTopic })
	if !slices.ContainsFunc(creations, func(e event.Event) bool { return e.ClientID == writer }) {
		t.Errorf("the topic's creation does not name its client: %+v", creations)
	}
}

func pingsOnTwoConnections() func(event.Event) bool {
	conns := map[uint64]bool{}
	return func(e event.Event) bool {
		if e.Op == "ping" {
			conns[e.Conn] = true
		}
		return len(conns) >= 2
	}
}

// namesTheExpiry wants the broker, its expired session and the client that was hurt, in
// findings that are linked. A client that waited on the broker shows its freeze first.
func namesTheExpiry(events []event.Event, writer string) error {
	findings := slices.DeleteFunc(events, func(e event.Event) bool { return e.Kind != event.Finding })
	var messages []string
	for _, expiry := range findings {
		messages = append(messages, expiry.Msg)
		linked := func(e event.Event) bool {
			return slices.Contains(e.Hurt, writer) && (e.FindingID == expiry.FindingID || e.CausedBy == expiry.FindingID || e.FindingID == expiry.CausedBy)
		}
		if expiry.FindingKind == event.FindingZooKeeperSessionExpired && expiry.BrokerID.Is(2) && slices.ContainsFunc(findings, linked) {
			return nil
		}
	}
	return fmt.Errorf("no finding links broker 2's session to the harm to %s: %q", writer, messages)
}

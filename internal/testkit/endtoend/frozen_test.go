//go:build integration && linux

package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

// freeze stops a broker until thaw, or the end of the test. It waits for every thread,
// since on a busy machine some may go on serving after the signal.
func freeze(t *testing.T, cluster *lab.Cluster, broker int) (thaw func()) {
	t.Helper()
	pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(cluster.Path(strconv.Itoa(broker) + "/pid")))))))
	check(syscall.Kill(pid, syscall.SIGSTOP))
	thaw = func() { check(syscall.Kill(pid, syscall.SIGCONT)) }
	t.Cleanup(thaw)
	eventually(t, func() error {
		for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))) {
			status, err := os.ReadFile(thread)
			if err != nil || !strings.Contains(string(status), "(stopped)") {
				return fmt.Errorf("%s still runs", filepath.Dir(thread))
			}
		}
		return nil
	})
	return thaw
}

func TestAFrozenBrokerIsReportedWhileItsRequestsWait(t *testing.T) {
	const frozen, clientID = 2, "frozen-api"
	s := newSite(t)
	topic := s.createTopic(t, "frozen", 1)
	listen := listenAddress("127.0.0.1")
	taps := map[string]*process{"live": s.live(t), "proxy": s.proxy(t, listen, lab.Plaintext)}
	client := newClient(t, s.host, listen, kgo.ClientID(clientID), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProduceRequestTimeout(time.Minute))
	record := func() *kgo.Record { return &kgo.Record{Topic: topic, Partition: frozen - 1} }
	check(client.ProduceSync(patiently(t), record()).FirstErr())

	thaw := freeze(t, s.Cluster, frozen)
	began := time.Now()
	written := make(chan error, 1)
	client.Produce(patiently(t), record(), func(_ *kgo.Record, err error) { written <- err })
	for name, tap := range taps {
		tap.awaitEvent("the frozen broker", func(e event.Event) bool {
			return e.FindingKind == event.FindingBrokerUnresponsive && e.BrokerID.Is(frozen) && slices.Contains(e.Hurt, clientID)
		})
		t.Logf("%s had named it, and its victim, after %s", name, time.Since(began))
	}
	thaw()
	check(<-written)
	for _, tap := range taps {
		tap.awaitEvent("the end of the harm", func(e event.Event) bool {
			return e.Kind == event.Impact && e.ClientID == clientID && e.Status == event.StatusResolved
		})
	}
	s.awaitInSync(t, s.createTopic(t, "thawed", 3))
}

//go:build integration && linux

package endtoend

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

var soakRecords = flag.Int("soak", 30_000, "how many records TestSoak commits; from 100,000 on, each broker is killed in turn")

// soak is a proxy that nobody reads, with two producers and a consumer behind it.
type soak struct {
	*site
	address string
	proxy   *process
	// unread is the far end of the proxy's stdout.
	unread *os.File
	// idleDescriptors is how many the proxy had before its first client.
	idleDescriptors int
}

func TestSoak(t *testing.T) {
	s := &soak{site: newSite(t), address: listenAddress("127.0.0.1")}
	s.startProxy(t)
	producers := []*producer{s.newProducer(t, "idempotent", false), s.newProducer(t, "transactional", true)}
	consumer := s.newConsumer(t, producers)

	type phase struct {
		name string
		do   func()
	}
	phases := []phase{
		{"the proxy is stopped", func() { s.proxy.stop(); s.startProxy(t) }},
		{"the proxy is killed", func() { s.proxy.signal(syscall.SIGKILL); s.startProxy(t) }},
	}
	victims := []int{1}
	if *soakRecords >= 100_000 {
		victims = []int{1, 2, 3}
	}
	for _, id := range victims {
		var restart func()
		phases = append(phases,
			phase{fmt.Sprintf("broker %d is killed", id), func() { restart = s.takeDown(t, id, s.KillBroker) }},
			phase{fmt.Sprintf("broker %d returns", id), func() {
				restart()
				for _, p := range producers {
					s.awaitInSync(t, p.topic)
				}
			}})
	}

	var resident []float64
	quota := (*soakRecords/len(producers) + len(phases) - 1) / len(phases)
	for _, phase := range phases {
		runPhase(t, producers, quota, phase.do)
		for _, p := range producers {
			eventually(t, func() error { return consumer.caughtUp(p) })
		}
		resident = append(resident, s.proxy.memory("VmRSS"))
		t.Logf("%s: %.0f MiB resident, %d descriptors", phase.name, resident[len(resident)-1], s.proxy.descriptors())
	}
	for _, p := range producers {
		consumer.verify(t, p)
		p.client.Close()
	}
	consumer.client.Close()

	// The collector lets the heap double, so flat is a band.
	if first, last := resident[1], resident[len(resident)-1]; last > 2*first {
		t.Errorf("the proxy grew from %.0f to %.0f MiB", first, last)
	}
	s.expectNoLeak(t)
}

// runPhase lets each producer commit its quota, and keeps them sending until disturb is over.
func runPhase(t *testing.T, producers []*producer, quota int, disturb func()) {
	disturbing, over := context.WithCancel(t.Context())
	var sending, underWay sync.WaitGroup
	defer sending.Wait()
	defer over()
	for _, p := range producers {
		underWay.Add(1)
		begun := sync.OnceFunc(underWay.Done)
		sending.Go(func() {
			defer begun()
			for goal := p.committed + quota; !t.Failed() && (p.committed < goal || disturbing.Err() == nil); begun() {
				if p.committed >= goal {
					// A trickle leaves the processor to a broker that starts.
					time.Sleep(time.Duration(lotSize()) * time.Millisecond)
				}
				if err := p.sendLot(t); err != nil {
					t.Errorf("%s: %v", p.topic, err)
				}
			}
		})
	}
	underWay.Wait()
	disturb()
}

// startProxy returns once the proxy has printed more than its pipe and its buffers hold.
func (s *soak) startProxy(t *testing.T) {
	unread, stdout, err := os.Pipe()
	check(err)
	defer stdout.Close()
	t.Cleanup(func() { unread.Close() })
	cmd := s.host.command(kafkatap, "proxy", "-V", "-o", "json", "--listen", s.address, "-b", s.Bootstrap(lab.Plaintext))
	cmd.Stdout = stdout
	s.proxy, s.unread = start(t, cmd), unread
	s.proxy.await("broker 3 .* is served")
	s.idleDescriptors = s.proxy.descriptors()
	for range 200 {
		eventually(t, func() error {
			c, err := s.host.Dial("tcp", s.address)
			if err != nil {
				return err
			}
			defer c.Close()
			for i := 0; i < 10 && err == nil; i++ {
				_, _, err = exchange[kmsg.Response](c, "flood", kmsg.NewPtrApiVersionsRequest())
			}
			return err
		})
	}
}

// expectNoLeak is called when the clients have left. It ends the proxy.
func (s *soak) expectNoLeak(t *testing.T) {
	const idleGoroutines = 24
	eventually(t, func() error {
		if n := s.proxy.descriptors(); n > s.idleDescriptors {
			return fmt.Errorf("the proxy keeps %d descriptors, and began with %d", n, s.idleDescriptors)
		}
		return nil
	})
	go func() { _, _ = io.Copy(&s.proxy.stdout, s.unread) }()
	s.proxy.awaitEvent("what was dropped", func(e event.Event) bool { return e.Kind == event.Gap && e.Cause == "overload" && e.Count.Value > 0 })

	peak, descriptors := s.proxy.memory("VmHWM"), s.proxy.descriptors()
	s.proxy.signal(syscall.SIGQUIT) // Go then prints every goroutine.
	goroutines := 0
	for _, stack := range regexp.MustCompile(`(?m)^goroutine [1-9]`).Split(s.proxy.stderr.String(), -1)[1:] {
		if !strings.Contains(stack, "created by runtime.") {
			goroutines++
		}
	}
	if goroutines == 0 || goroutines > idleGoroutines || strings.Contains(s.proxy.stderr.String(), "proxy.(*conn)") {
		t.Errorf("the idle proxy has %d goroutines", goroutines)
	}
	t.Logf("peak %.0f MiB; left idle, %d descriptors and %d goroutines", peak, descriptors, goroutines)
}

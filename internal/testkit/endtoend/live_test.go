//go:build integration && linux

package endtoend

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

func (s *site) live(t *testing.T, flags ...string) *process {
	p := start(t, s.host.command(append([]string{kafkatap, "live", "-i", "eth0", "-v", "-o", "json"}, flags...)...))
	p.await("capturing on")
	return p
}

func TestLiveAgreesWithTcpdump(t *testing.T) {
	s := newSite(t)
	topic, brokers := s.createTopic(t, "live", 3), s.Bootstrap(lab.Plaintext)
	s.admin.Close()
	dumped, saved := filepath.Join(t.TempDir(), "tcpdump.pcap"), filepath.Join(t.TempDir(), "live.pcapng")
	tcpdump := start(t, s.host.command("tcpdump", "-Z", "root", "-i", "eth0", "-U", "-B", "65536", "-w", dumped))
	tcpdump.await("listening on")
	live := s.live(t, "-w", saved)

	const records = 2000
	producer := s.host.command("kcat", "-b", brokers, "-P", "-t", topic, "-X", "batch.num.messages=50")
	producer.Stdin = strings.NewReader(strings.Repeat(strings.Repeat("x", 1000)+"\n", records))
	run(t, producer)
	run(t, s.host.command("kcat", "-b", brokers, "-C", "-t", topic, "-e"))
	client := newClient(t, s.host, brokers)
	roundTrip(t, client, topic)
	client.Close()

	// One last request, after every connection's end, shows when each has seen it all.
	eventually(t, func() error {
		open := map[uint64]bool{}
		for _, e := range live.events() {
			if e.Kind == event.ConnectionOpen && !e.JoinedLate {
				open[e.Conn] = true
			} else if e.Kind == event.ConnectionClose {
				delete(open, e.Conn)
			}
		}
		if len(open) > 0 {
			return fmt.Errorf("connections %v have not closed", open)
		}
		return nil
	})
	const last = "the-last-client"
	c := must(s.host.Dial("tcp", s.Addr(1, lab.Plaintext)))
	defer c.Close()
	check(askBrokers(c, last))
	live.awaitEvent("the last request", func(e event.Event) bool { return e.ClientID == last })
	eventually(t, func() error {
		if !bytes.Contains(must(os.ReadFile(dumped)), []byte(last)) {
			return errors.New("tcpdump has not saved the last request")
		}
		return nil
	})
	live.stop()
	tcpdump.stop()

	exchanges := func(events []event.Event) (all []string, produced int64) {
		for _, e := range events {
			if e.Kind == event.Exchange && (e.ClientID == "rdkafka" || e.ClientID == "kgo") && e.Outcome == "answered" {
				all = append(all, fmt.Sprintln(e.Client, e.Broker, e.CorrelationID, e.API, e.APIVersion, e.RequestBytes, e.ResponseBytes, e.Records, e.Errors))
				if e.API == "Produce" {
					produced += e.Records.Value
				}
			}
		}
		slices.Sort(all)
		return all, produced
	}
	expectAllDecoded(t, live.events())
	seen, produced := exchanges(live.events())
	if produced < records+partitions {
		t.Errorf("live saw %d records produced, want %d", produced, records+partitions)
	}
	for _, file := range []string{dumped, saved} {
		if read, _ := exchanges(parseEvents(t, run(t, s.host.command(kafkatap, "read", "-v", "-o", "json", file)))); !slices.Equal(read, seen) {
			t.Errorf("%s gives:\n%s\nlive gave:\n%s", file, read, seen)
		}
	}
	t.Logf("%d exchanges are the same", len(seen))
}

func TestLiveServesAndPublishesWithoutSeeingItself(t *testing.T) {
	s := newSite(t)
	topic, events, brokers := s.createTopic(t, "watched", 3), s.createTopic(t, "events", 3), s.Bootstrap(lab.Plaintext)
	s.admin.Close()
	live := s.live(t, "--records", "--http", "127.0.0.1:0", "--publish", brokers+"/"+events)
	metrics := live.await(`report at (\S+)`) + "metrics"
	roundTrip(t, newClient(t, s.host, brokers), topic)

	browser := http.Client{Transport: &http.Transport{DialContext: s.host.DialContext, DisableKeepAlives: true}}
	eventually(t, func() error {
		answer, err := browser.Get(metrics)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if !bytes.Contains(must(io.ReadAll(answer.Body)), []byte(`topic="`+topic+`"`)) {
			return errors.New("no metric names " + topic)
		}
		return nil
	})
	isRecord := func(e event.Event) bool { return e.Kind == event.Record && e.Topic == topic && e.Value.Value != "" }
	live.awaitEvent("a record", isRecord)
	live.stop()
	if !slices.ContainsFunc(parseEvents(t, run(t, s.host.command("kcat", "-b", brokers, "-C", "-t", events, "-e", "-q"))), isRecord) {
		t.Error("no record was published")
	}
	for _, e := range live.events() {
		if e.API == "Produce" && slices.Contains(e.Topics, events) {
			t.Errorf("live saw itself: %s", e.Msg)
		}
	}
}

func TestLiveNamesTheMissingCapability(t *testing.T) {
	live := start(t, newNamespace(t).command("setpriv", "--bounding-set", "-net_raw", "--inh-caps", "-net_raw", kafkatap, "live"))
	live.await("CAP_NET_RAW")
	if code := live.wait(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
}

func TestLiveFollowsAKeyLog(t *testing.T) {
	s := newSite(t)
	topic := s.createTopic(t, "encrypted", 3)
	keyLog := must(os.Create(filepath.Join(t.TempDir(), "keys")))
	defer keyLog.Close()
	live := s.live(t, "--keylog", keyLog.Name(), "--port", fmt.Sprint(lab.TLS))
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		config, id := trusting(s.Path("ca.pem")), tls.VersionName(version)
		config.KeyLogWriter, config.MaxVersion = keyLog, version
		roundTrip(t, newClient(t, s.host, s.Bootstrap(lab.TLS), s.host.dialTLS(config), kgo.ClientID(id)), topic)
		for _, api := range []string{"Produce", "Fetch"} {
			live.awaitEvent(api+" over "+id, func(e event.Event) bool {
				return e.ClientID == id && e.API == api && e.Records.Value > 0 && slices.Contains(e.Topics, topic)
			})
		}
	}
	expectAllDecoded(t, live.events())
}

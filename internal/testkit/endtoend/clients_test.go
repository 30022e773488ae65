//go:build integration && linux

package endtoend

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/testkit/lab"
)

// application is one library's producer, and its consumer in a group.
type application struct {
	name, group string
	send        func(line string)
	// received has a line for each record that the consumer got.
	received *transcript
}

// stage is what an application needs to start.
type stage struct {
	*site
	ns               namespace
	bootstrap, topic string
}

func TestClientsThroughALeaderMoveAndARestart(t *testing.T) {
	s := stage{site: newSite(t), bootstrap: listenAddress("10.21.0.1")}
	s.topic = s.createTopic(t, "orders", 3)
	var strays *atomic.Int32
	s.ns, strays = s.isolatedNamespace(t)
	proxy := s.proxy(t, s.bootstrap, lab.Plaintext, "-v")
	apps := []application{s.java(t), s.kcat(t), s.franz(t), s.sarama(t)}

	delivered := &ledger{apps: apps, read: map[string]int{}, got: map[[2]string]bool{}}
	var sent atomic.Int64
	feeding, stopFeeding := context.WithCancel(t.Context())
	var feeder sync.WaitGroup
	defer feeder.Wait()
	defer stopFeeding()
	feeder.Go(func() {
		for tick := time.Tick(50 * time.Millisecond); feeding.Err() == nil; <-tick {
			// On a slow machine the feed must not run away from the slowest client.
			if delivered.missing(sent.Load()-40) != nil {
				continue
			}
			for _, app := range apps {
				app.send(numbered(app.name, sent.Load()))
			}
			sent.Add(1)
		}
	})
	// The feed goes on meanwhile, so each disturbance meets traffic.
	began := time.Now()
	awaitDelivery := func(when string) {
		t.Helper()
		count := sent.Load() + 20
		eventually(t, func() error { return delivered.missing(count) })
		t.Logf("%s (%.0f s), each consumer has the first %d records of each producer", when, time.Since(began).Seconds(), count)
	}

	awaitDelivery("at first")
	from, to := s.moveLeader(t, s.topic)
	awaitDelivery("after the move")
	restart := s.takeDown(t, int(to), s.StopBroker)
	awaitDelivery("with a broker down")
	restart()
	s.awaitInSync(t, s.topic)
	// Lead the clients back to the broker that was restarted.
	for leader := int32(0); leader != to; {
		_, leader = s.moveLeader(t, s.topic)
	}
	awaitDelivery("after the restart")

	proxy.awaitEvent("the move", func(e event.Event) bool {
		return e.Kind == event.LeaderChange && e.PartitionName() == s.topic+"-0" && e.PreviousLeader.Value == from && e.Leader.Value == to
	})
	proxy.awaitEvent("a leader error", func(e event.Event) bool { return e.Kind == event.LeaderError && e.Topic == s.topic })
	for _, app := range apps {
		proxy.awaitEvent("a commit of "+app.group, func(e event.Event) bool { return e.Kind == event.OffsetCommit && e.Group == app.group })
	}
	expectAllDecoded(t, proxy.events())
	if n := strays.Load(); n > 0 {
		t.Errorf("clients dialled a broker's own address %d times", n)
	}
	must(s.ns.Dial("tcp", s.Addr(2, lab.Plaintext))).Close()
	eventually(t, func() error {
		if strays.Load() == 0 {
			return fmt.Errorf("a direct connection went unnoticed")
		}
		return nil
	})
}

// numbered is long enough to fill kcat's input buffer several times a second.
func numbered(producer string, n int64) string {
	return fmt.Sprintf("%s %d %s\n", producer, n, strings.Repeat(".", 200))
}

// ledger follows how far every consumer has got with every producer's records.
type ledger struct {
	apps []application
	mu   sync.Mutex
	read map[string]int
	// got holds a consumer's name with each line that it printed.
	got      map[[2]string]bool
	complete int64
}

// missing names a record below count that some consumer lacks.
func (l *ledger) missing(count int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, consumer := range l.apps {
		fresh := consumer.received.String()[l.read[consumer.name]:]
		l.read[consumer.name] += strings.LastIndexByte(fresh, '\n') + 1
		for line := range strings.Lines(fresh) {
			l.got[[2]string{consumer.name, line}] = true
		}
	}
	for ; l.complete < count; l.complete++ {
		for _, consumer := range l.apps {
			for _, producer := range l.apps {
				if !l.got[[2]string{consumer.name, numbered(producer.name, l.complete)}] {
					return fmt.Errorf("%s has not got record %d of %s", consumer.name, l.complete, producer.name)
				}
			}
		}
	}
	return nil
}

// isolatedNamespace reaches only the proxy's host, as 10.21.0.1. In it the
// brokers' addresses lead to a decoy, which counts who comes.
func (s *site) isolatedNamespace(t *testing.T) (namespace, *atomic.Int32) {
	ns := newNamespace(t)
	s.host.ip(t, "link add apps type veth peer name eth0 netns "+strings.Split(string(ns), "/")[2], "addr add 10.21.0.1/24 dev apps", "link set apps up")
	t.Cleanup(func() { s.host.ip(t, "link del apps") })
	ns.ip(t, "addr add 10.21.0.2/24 dev eth0", "link set eth0 up", "link set lo up", "addr add "+s.Host(1)+"/24 dev lo")
	decoy, strays := ns.listen(t, fmt.Sprint("0.0.0.0:", lab.Plaintext)), new(atomic.Int32)
	go serve(decoy, func(net.Conn) { strays.Add(1) })
	return ns, strays
}

func serve(l net.Listener, handle func(net.Conn)) {
	for c, err := l.Accept(); err == nil; c, err = l.Accept() {
		go func(c net.Conn) {
			defer c.Close()
			handle(c)
		}(c)
	}
}

func (s *site) tool(ns namespace, class string, args ...string) *exec.Cmd {
	return ns.command(append([]string{"bash", s.Path("kafka-lab"), "tool", class}, args...)...)
}

// lines makes an application of two programs that read and print lines.
func lines(t *testing.T, name, group string, producer, consumer *exec.Cmd) application {
	stdin := must(producer.StdinPipe())
	start(t, producer)
	queue := make(chan string, 1<<16)
	t.Cleanup(func() { close(queue) })
	go func() {
		for line := range queue {
			_, _ = stdin.Write([]byte(line)) // A producer that has died shows as missing records.
		}
	}()
	return application{name, group, func(line string) { queue <- line }, &start(t, consumer).stdout}
}

func (s stage) java(t *testing.T) application {
	group := unique("java")
	return lines(t, "java", group,
		s.tool(s.ns, "ConsoleProducer", "--bootstrap-server", s.bootstrap, "--topic", s.topic,
			"--timeout", "0", "--message-send-max-retries", "10000", "--request-timeout-ms", "30000", "--max-block-ms", "180000",
			"--command-property", "delivery.timeout.ms=300000",
			"--command-property", "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner"),
		s.tool(s.ns, "consumer.ConsoleConsumer", "--bootstrap-server", s.bootstrap, "--topic", s.topic, "--group", group, "--from-beginning",
			"--command-property", "group.protocol=consumer", "--command-property", "auto.commit.interval.ms=500"))
}

func (s stage) kcat(t *testing.T) application {
	group := unique("kcat")
	return lines(t, "kcat", group,
		s.ns.command("kcat", "-E", "-b", s.bootstrap, "-P", "-t", s.topic, "-X", "sticky.partitioning.linger.ms=0"),
		s.ns.command("kcat", "-E", "-b", s.bootstrap, "-u", "-X", "auto.offset.reset=earliest", "-X", "auto.commit.interval.ms=500", "-G", group, s.topic))
}

func (s stage) franz(t *testing.T) application {
	app := application{name: "franz-go", group: unique("franz"), received: new(transcript)}
	client := newClient(t, s.ns, s.bootstrap, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
		kgo.ConsumerGroup(app.group), kgo.ConsumeTopics(s.topic), kgo.AutoCommitInterval(500*time.Millisecond))
	go func() {
		for t.Context().Err() == nil {
			client.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { fmt.Fprintf(app.received, "%s\n", r.Value) })
		}
	}()
	app.send = func(line string) {
		client.Produce(t.Context(), &kgo.Record{Topic: s.topic, Value: []byte(strings.TrimSpace(line))}, nil)
	}
	return app
}

func (s stage) sarama(t *testing.T) application {
	app := application{name: "sarama", group: unique("sarama"), received: new(transcript)}
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, s.ns
	config.Producer.RequiredAcks, config.Producer.Partitioner = sarama.WaitForAll, sarama.NewRoundRobinPartitioner
	config.Producer.Retry.Max, config.Producer.Retry.Backoff, config.Producer.Return.Successes = 1000, 250*time.Millisecond, true
	config.Consumer.Offsets.Initial, config.Consumer.Retry.Backoff = sarama.OffsetOldest, 250*time.Millisecond
	config.Consumer.Group.Session.Timeout = 45 * time.Second
	producer := must(sarama.NewSyncProducer([]string{s.bootstrap}, config))
	group := must(sarama.NewConsumerGroup([]string{s.bootstrap}, app.group, config))
	queue := make(chan string, 1<<16)
	var running sync.WaitGroup
	running.Go(func() {
		defer group.Close()
		for tick := time.Tick(250 * time.Millisecond); t.Context().Err() == nil; <-tick {
			_ = group.Consume(t.Context(), []string{s.topic}, printer{app.received}) // It ends with each session.
		}
	})
	running.Go(func() {
		defer producer.Close()
		for line := range queue {
			// sarama gives up on a record while a partition has no leader.
			for tick := time.Tick(250 * time.Millisecond); t.Context().Err() == nil; <-tick {
				if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: s.topic, Value: sarama.StringEncoder(strings.TrimSpace(line))}); err == nil {
					break
				}
			}
		}
	})
	t.Cleanup(func() {
		close(queue)
		running.Wait()
	})
	app.send = func(line string) { queue <- line }
	return app
}

type printer struct{ to *transcript }

func (printer) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (printer) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (p printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Fprintf(p.to, "%s\n", message.Value)
		session.MarkMessage(message, "")
	}
	return nil
}

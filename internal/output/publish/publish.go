// Package publish sends events to a Kafka topic, one JSON line a record.
package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/clientconfig"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/output/printer"
)

// ClientID marks every publisher's requests, so that taps can leave them out.
const ClientID = "kafkatap-publisher"

const (
	// bufferBytes wait in the client, besides what waits in the printer.
	bufferBytes = 4 << 20
	// requestTimeout is Java's default. Azure Event Hubs asks for more than 20 s.
	requestTimeout = 30 * time.Second
	// lastWait is how long End waits for the cluster.
	lastWait = 3 * time.Second
)

// Target is where events go.
type Target struct {
	Brokers []string
	Topic   string
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ParseTarget reads HOST:PORT[,HOST:PORT]/TOPIC.
func ParseTarget(text string) (Target, error) {
	brokers, topic, _ := strings.Cut(text, "/")
	t := Target{strings.Split(brokers, ","), topic}
	for _, broker := range t.Brokers {
		if !netaddr.Valid(broker) {
			return Target{}, fmt.Errorf("%q is not HOST:PORT; use BROKERS/TOPIC, such as kafka-1:9092,kafka-2:9092/kafkatap-events", broker)
		}
	}
	if !topicName.MatchString(topic) || topic == "." || topic == ".." {
		return Target{}, errors.New("end it with /TOPIC, a name of up to 249 letters, digits, dots, underscores and hyphens")
	}
	return t, nil
}

// Options configure a Publisher.
type Options struct {
	Target
	Security clientconfig.Config
	// Level and Filter choose the events, as they do for printing.
	Level  event.Level
	Filter func(*event.Event) bool
	// Key is every record's, which keeps one tap's events in order.
	Key string
	// Mark is the firewall mark for its connections, on Linux. Zero sets none.
	Mark uint32
	// Failed is told when publishing fails, at most once a minute.
	Failed func(error)
}

// Publisher is an event.Consumer that never waits for its cluster. It is a
// lossy printer whose output is a topic, and so chooses, folds and drops
// events as printing does.
type Publisher struct {
	Dialer
	options Options
	printer *printer.Printer
	client  *kgo.Client
	key     []byte
	// alive ends a Write that waits for room.
	alive context.Context
	kill  context.CancelFunc

	delivered, refused atomic.Int64
	// lost is the whole count of drops, once End knows it.
	lost       atomic.Pointer[int64]
	complained atomic.Pointer[time.Time]
}

// Start returns a Publisher, which must be ended. It does not wait for the cluster.
func Start(options Options) (*Publisher, error) {
	p := &Publisher{Dialer: Dialer{tls: options.Security.TLS, mark: options.Mark}, options: options, key: []byte(options.Key)}
	settings := []kgo.Opt{
		kgo.SeedBrokers(options.Brokers...), kgo.ClientID(ClientID), kgo.Dialer(p.dial), kgo.DisableClientMetrics(),
		kgo.DefaultProduceTopic(options.Topic), kgo.AllowAutoTopicCreation(), kgo.MaxBufferedBytes(bufferBytes),
		kgo.WithHooks(connectHook(p.complain)), kgo.ProduceRequestTimeout(requestTimeout),
	}
	chosen, err := options.Security.ProducerOptions()
	if err != nil {
		return nil, err
	}
	settings = append(settings, chosen...)
	if options.Security.SASL != nil {
		settings = append(settings, kgo.SASL(options.Security.SASL))
	}
	if p.client, err = kgo.NewClient(settings...); err != nil {
		return nil, fmt.Errorf("cannot publish: %w", err)
	}
	p.alive, p.kill = context.WithCancel(context.Background())
	p.printer = printer.NewPrinter(records{p}, printer.Options{JSON: true, Lossy: true, Level: options.Level, Filter: options.Filter, CallerReportsDrops: true})
	// A wrong password should be heard of now, not at the first incident.
	go func() { p.complain(p.client.Ping(p.alive)) }()
	return p, nil
}

// connectHook hears of the failures that the client retries for ever.
type connectHook func(error)

func (h connectHook) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	h(err)
}

func (p *Publisher) complain(err error) {
	if err == nil || p.alive.Err() != nil {
		return
	}
	last := p.complained.Load()
	if last != nil && time.Since(*last) < time.Minute || !p.complained.CompareAndSwap(last, new(time.Now())) {
		return
	}
	if sentence := p.options.Security.Explain(err); sentence != "" {
		err = errors.New(sentence)
	} else if errors.Is(err, kerr.UnknownTopicOrPartition) {
		err = errors.New("the topic does not exist; create it")
	} else if errors.Is(err, kerr.ClusterAuthorizationFailed) {
		err = errors.New("this login may not write idempotently; allow that, or set enable.idempotence=false in --publish-config")
	}
	p.options.Failed(err)
}

// records is the printer's output, which is given whole lines.
type records struct{ *Publisher }

func (r records) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		r.client.Produce(r.alive, &kgo.Record{Key: r.key, Value: slices.Clone(bytes.TrimSuffix(line, []byte{'\n'}))}, r.settle)
	}
	return len(lines), nil
}

func (p *Publisher) settle(_ *kgo.Record, err error) {
	if err == nil {
		p.delivered.Add(1)
	} else if p.alive.Err() == nil {
		p.refused.Add(1)
		p.complain(err)
	}
}

// Event implements event.Consumer.
func (p *Publisher) Event(e *event.Event) {
	if !p.isEcho(e) {
		p.printer.Event(e)
	}
}

// isEcho is true for the routine traffic of the topic itself. Whoever reads or
// replicates it would otherwise make an event with each event that it gets.
func (p *Publisher) isEcho(e *event.Event) bool {
	if e.Kind != event.Exchange && e.Kind != event.OffsetCommit {
		return false
	}
	topic := p.options.Topic
	echo := e.Topic == topic || len(e.Topics) == 1 && e.Topics[0] == topic
	for i := range e.Partitions {
		if data := &e.Partitions[i]; data.Bytes > 0 {
			echo = data.Topic == topic
			if !echo {
				break
			}
		}
	}
	return echo
}

// Tick implements event.Consumer.
func (p *Publisher) Tick(now time.Time) {
	p.printer.Tick(now)
	p.printer.Flush()
}

// End sends what is left, for a few seconds at most.
func (p *Publisher) End() {
	ctx, cancel := context.WithTimeout(p.alive, lastWait)
	defer cancel()
	// A tick far from now lets go of what is folded, so the counts are final.
	p.printer.Tick(time.Time{})
	offered := p.printer.Printed() + p.printer.Dropped()
	p.printer.End()
	_ = p.client.Flush(ctx) // what it leaves is counted below
	p.kill()
	p.client.Close()
	p.lost.Store(new(offered - p.delivered.Load()))
}

// Dropped counts the events that did not reach the topic.
func (p *Publisher) Dropped() int64 {
	if lost := p.lost.Load(); lost != nil {
		return *lost
	}
	return p.printer.Dropped() + p.refused.Load()
}

// Package topic reads back the events that taps have published to a Kafka topic.
package topic

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/decode/event"
	"kafkatap/internal/clientconfig"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/source/eventlog"
	"kafkatap/internal/text"
)

const (
	clientID = "kafkatap"
	// maxNamedRecords is how many bad records get a message each.
	maxNamedRecords = 10
)

// Options say what to read. Only DialMap, Security, Since and Until are optional.
type Options struct {
	Brokers  []string
	Topic    string
	Security *clientconfig.Config
	DialMap  map[string]string
	// Since and Until bound the records' timestamps.
	Since, Until time.Time
	// Timeout bounds each wait for the cluster.
	Timeout time.Duration
	// Note is told at once of each record that is skipped.
	Note func(message string)
}

// Stats counts what Read found.
type Stats struct {
	Events, BadRecords int64
	// Earlier and Later are true if the topic has records outside the period.
	Earlier, Later bool
	Interrupted    bool
	// Missing says which partitions could not be read to their end, or is nil.
	Missing error
}

// reader is one pass over a topic.
type reader struct {
	Options
	client     *kgo.Client
	partitions []*partition
	stats      Stats
	// lastErr is the latest trouble that the client is trying to get past.
	lastErr error
}

// Read sends the events that the topic holds now to out, merged by time, and
// leaves it to the caller to end out. It joins no group and commits nothing.
func Read(ctx context.Context, options Options, out event.Consumer) (Stats, error) {
	r := &reader{Options: options}
	r.Security = cmp.Or(r.Security, &clientconfig.Config{})
	settings := []kgo.Opt{
		kgo.SeedBrokers(r.Brokers...), kgo.ClientID(clientID), kgo.Dialer(r.dial), kgo.DisableClientMetrics(),
		// A partition may end with a transaction's marker.
		kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchPartitionBytes), kgo.FetchMaxWait(100 * time.Millisecond),
		kgo.MetadataMinAge(time.Second), kgo.RetryTimeout(r.Timeout / 3),
	}
	if r.Security.SASL != nil {
		settings = append(settings, kgo.SASL(r.Security.SASL))
	}
	var err error
	if r.client, err = kgo.NewClient(settings...); err != nil {
		return Stats{}, err
	}
	defer r.client.Close()
	err = r.locate(ctx)
	if err == nil {
		r.merge(ctx, out)
	}
	if ctx.Err() != nil {
		r.stats.Interrupted = true
		return r.stats, nil
	}
	if err != nil {
		return r.stats, fmt.Errorf("cannot read the topic %s: %s", r.Topic, r.explain(err))
	}
	r.stats.Missing = r.missing()
	return r.stats, nil
}

func (r *reader) dial(ctx context.Context, network, address string) (net.Conn, error) {
	plain := &net.Dialer{Timeout: r.Timeout / 3}
	actual := netaddr.Mapped(r.DialMap, address)
	if r.Security.TLS == nil {
		return plain.DialContext(ctx, network, actual)
	}
	config := r.Security.TLS.Clone()
	config.ServerName = cmp.Or(config.ServerName, netaddr.Host(address))
	return (&tls.Dialer{NetDialer: plain, Config: config}).DialContext(ctx, network, actual)
}

func (r *reader) explain(err error) string {
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return "it does not exist; give the name that the taps have in --publish"
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return "this login needs Read and Describe on it"
	case errors.Is(err, context.DeadlineExceeded):
		return "the cluster did not answer in time; check that the brokers can be reached from here, or raise --timeout"
	}
	return cmp.Or(r.Security.Explain(err), err.Error())
}

func (r *reader) missing() error {
	var ids []int32
	var cause error
	for _, p := range r.partitions {
		if p.err != nil {
			ids = append(ids, p.id)
			cause = p.err
		}
	}
	if ids == nil {
		return nil
	}
	return fmt.Errorf("%s of %s, %s, could not be read to the end: %s", text.Counted(len(ids), "partition"), r.Topic, text.Numbers(ids), r.explain(cause))
}

// deliver names a tap without a name after its key, which is its host's name.
func (r *reader) deliver(record *kgo.Record, e *event.Event, out event.Consumer) {
	if err := eventlog.Parse(record.Value, e); err != nil {
		r.stats.BadRecords++
		if r.stats.BadRecords <= maxNamedRecords {
			r.Note(fmt.Sprintf("offset %d of %s-%d was skipped: %s", record.Offset, r.Topic, record.Partition, err))
		}
		return
	}
	if e.Tap == "" {
		e.Tap = string(record.Key)
	}
	r.stats.Events++
	out.Event(e)
}

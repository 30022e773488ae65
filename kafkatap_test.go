package kafkatap_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap"
	"kafkatap/capture"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/proxy"
)

// endCounter is a consumer that counts the calls of End.
type endCounter struct{ ends int }

func (*endCounter) Event(*event.Event) {}
func (*endCounter) Tick(time.Time)     {}
func (c *endCounter) End()             { c.ends++ }

func TestASourceThatCannotStartEndsTheConsumerOnce(t *testing.T) {
	const healthy = "pcaps/healthy.pcap"
	read := func(path string) func(*kafkatap.Tap) error {
		return func(tap *kafkatap.Tap) error {
			_, err := tap.Read(t.Context(), []string{path}, capture.Options{})
			return err
		}
	}
	startProxy := func(config proxy.Config) func(*kafkatap.Tap) error {
		return func(tap *kafkatap.Tap) error {
			_, err := tap.StartProxy(config)
			return err
		}
	}
	for _, c := range []struct {
		options kafkatap.Options
		source  func(*kafkatap.Tap) error
		want    string
	}{
		{kafkatap.Options{}, read("pcaps/none.pcap"), "none.pcap"},
		{kafkatap.Options{KeyLog: "go.mod"}, read(healthy), "no TLS secrets"},
		{kafkatap.Options{Metadata: "go.mod"}, read(healthy), "Options.Metadata"},
		{kafkatap.Options{}, startProxy(proxy.Config{}), "Config.Bootstrap"},
		{kafkatap.Options{}, startProxy(proxy.Config{Sink: decode.New(decode.Handler{}, decode.Options{})}), "Options.Wrap"},
	} {
		var out endCounter
		tap := kafkatap.New(&out, c.options)
		if err := c.source(tap); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if err := c.source(tap); !strings.Contains(fmt.Sprint(err), "make a new one") {
			t.Errorf("a second source: %v", err)
		}
		if out.ends != 1 {
			t.Errorf("%s: End was called %d times", c.want, out.ends)
		}
	}
}

func TestLearnNamesTopicsThatTheTrafficGivesIDsFor(t *testing.T) {
	names := map[string]string{}
	read := func(cluster *kmsg.MetadataResponse) {
		tap := kafkatap.New(event.Func(func(e *event.Event) {
			for _, p := range e.Partitions {
				names[p.TopicID] = p.Topic
			}
		}), kafkatap.Options{})
		tap.Learn(t.Context(), cluster)
		if _, err := tap.Read(t.Context(), []string{"pcaps/kraft-failover.pcap"}, capture.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	read(&kmsg.MetadataResponse{})
	var nameless string
	for id, name := range names {
		if name == "" {
			nameless = id
		}
	}
	id, ok := kafka.ParseID(nameless)
	if !ok {
		t.Fatalf("every topic has a name already: %v", names)
	}
	read(&kmsg.MetadataResponse{Topics: []kmsg.MetadataResponseTopic{{TopicID: id, Topic: new("shipments")}}})
	if names[nameless] != "shipments" {
		t.Error(names)
	}
}

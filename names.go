package kafkatap

import (
	"context"
	"net"
	"net/netip"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/analysis/track"
	"kafkatap/internal/kafka"
	"kafkatap/internal/source/eventlog"
)

// Learn takes the names of topics and the ids of brokers from a cluster's
// answer to Metadata. Clients ask for them only every few minutes, and newer
// ones name topics by id in between. It looks up the brokers' hosts until ctx
// ends. It may be called from any goroutine, before or while the source runs.
func (t *Tap) Learn(ctx context.Context, cluster *kmsg.MetadataResponse) {
	var clusterID string
	if cluster.ClusterID != nil {
		clusterID = *cluster.ClusterID
	}
	for _, topic := range cluster.Topics {
		if topic.Topic != nil && topic.TopicID != [16]byte{} {
			t.knowTopic(topic.TopicID, *topic.Topic)
		}
	}
	for _, broker := range cluster.Brokers {
		// A host that does not resolve is still known by its name.
		addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", broker.Host)
		for i := range addrs {
			addrs[i] = addrs[i].Unmap()
		}
		t.knowBroker(clusterID, broker.NodeID, broker.Host, broker.Port, addrs)
	}
}

// loadNames reads Options.Metadata.
func (t *Tap) loadNames() error {
	if t.options.Metadata == "" {
		return nil
	}
	names, err := eventlog.LoadNames(t.options.Metadata)
	if err != nil {
		return err
	}
	for _, topic := range names.Topics {
		if id, ok := kafka.ParseID(topic.TopicID); ok {
			t.knowTopic(id, topic.Topic)
		}
	}
	for _, broker := range names.Brokers {
		for _, address := range append(broker.OtherAddresses, broker.Address) {
			host, portText, _ := net.SplitHostPort(address)
			port, err := strconv.ParseUint(portText, 10, 16)
			if err == nil && broker.BrokerID.Known {
				t.knowBroker(broker.ClusterID, broker.BrokerID.Value, host, int32(port), nil)
			}
		}
	}
	return nil
}

func (t *Tap) knowTopic(id [16]byte, name string) {
	t.pipeline.Seed(func(tracker *track.Tracker) { tracker.KnowTopic(id, name) })
}

func (t *Tap) knowBroker(clusterID string, id int32, host string, port int32, addrs []netip.Addr) {
	t.pipeline.Seed(func(tracker *track.Tracker) { tracker.KnowBroker(clusterID, id, host, port, addrs...) })
}

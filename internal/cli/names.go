package cli

import (
	"context"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/kafka"
	"kafkatap/internal/source/eventlog"
	"kafkatap/internal/source/probe"
)

// askAgainAfter is how often Kafka's own clients refresh their metadata.
const askAgainAfter = 5 * time.Minute

// teachNames gives a pipeline the names in --metadata.
func (f *captureFlags) teachNames(p *pipeline.Pipeline) error {
	if f.metadata == "" {
		return nil
	}
	names, err := eventlog.LoadNames(f.metadata)
	if err != nil {
		return err
	}
	p.Teach(func(tracker *track.Tracker) {
		for _, topic := range names.Topics {
			if id, ok := kafka.ParseID(topic.TopicID); ok {
				tracker.KnowTopic(id, topic.Topic)
			}
		}
		for _, broker := range names.Brokers {
			for _, address := range append(broker.OtherAddresses, broker.Address) {
				host, portText, _ := net.SplitHostPort(address)
				if port, err := strconv.ParseUint(portText, 10, 16); err == nil && broker.BrokerID.Known {
					tracker.KnowBroker(broker.ClusterID, broker.BrokerID.Value, host, int32(port))
				}
			}
		}
	})
	return nil
}

// supplyNames teaches a live capture the names from --metadata and -b. Only the
// first failure to ask is an error: the cluster may be what is being debugged.
func (f *liveFlags) supplyNames(w *watch) (stop func(), err error) {
	if err := f.packets.teachNames(w.Pipeline); err != nil || !f.cluster.given() {
		return func() {}, err
	}
	options, err := f.cluster.options()
	if err == nil {
		err = askNames(w.ctx, options, w.Pipeline)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(w.ctx)
	var asking sync.WaitGroup
	asking.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(askAgainAfter):
			}
			if err := askNames(ctx, options, w.Pipeline); err != nil && ctx.Err() == nil {
				say(w.cmd.ErrOrStderr(), "new topics may go without names for now: "+err.Error())
			}
		}
	})
	return func() { cancel(); asking.Wait() }, nil
}

func askNames(ctx context.Context, options probe.Options, p *pipeline.Pipeline) error {
	cluster, err := probe.Metadata(ctx, options)
	if err != nil {
		return err
	}
	addrs := resolveBrokers(ctx, cluster.Brokers, options.Timeout)
	p.Teach(func(tracker *track.Tracker) {
		for _, topic := range cluster.Topics {
			if topic.Topic != nil && topic.TopicID != [16]byte{} {
				tracker.KnowTopic(topic.TopicID, *topic.Topic)
			}
		}
		var clusterID string
		if cluster.ClusterID != nil {
			clusterID = *cluster.ClusterID
		}
		for i, broker := range cluster.Brokers {
			tracker.KnowBroker(clusterID, broker.NodeID, broker.Host, broker.Port, addrs[i]...)
		}
	})
	return nil
}

// resolveBrokers leaves a broker without addresses if its name does not resolve.
func resolveBrokers(ctx context.Context, brokers []kmsg.MetadataResponseBroker, timeout time.Duration) [][]netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs := make([][]netip.Addr, len(brokers))
	for i, broker := range brokers {
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", broker.Host)
		for _, addr := range found {
			addrs[i] = append(addrs[i], addr.Unmap())
		}
	}
	return addrs
}

//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/lab"
)

// cluster is the lab's Kafka, with a client that no capture sees.
type cluster struct {
	*lab.Cluster
	admin *kgo.Client
	// drills counts those begun. Each has addresses of its own.
	drills int
}

// One listener for PLAIN starts faster than all those of lab.Options.Secure.
var brokerProperties = []string{
	"listeners=PLAINTEXT://10.20.0.1{N}:9092,SASL://10.20.0.1{N}:9094,INTERNAL://10.20.0.1{N}:9091,CONTROLLER://10.20.0.1{N}:9093",
	"advertised.listeners=PLAINTEXT://10.20.0.1{N}:9092,SASL://10.20.0.1{N}:9094,INTERNAL://10.20.0.1{N}:9091",
	"listener.name.sasl.sasl.enabled.mechanisms=PLAIN",
	"listener.name.sasl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required " +
		fmt.Sprintf("user_%s=%q;", lab.User, lab.Password),
}

func startCluster(ctx context.Context) (*cluster, error) {
	kafka, err := lab.Start(lab.Options{Brokers: plan.Brokers, Namespaces: true, Properties: brokerProperties})
	if err != nil {
		return nil, err
	}
	c := &cluster{Cluster: kafka}
	c.admin, err = c.newClient()
	if err != nil {
		return nil, errors.Join(err, kafka.Close())
	}
	err = c.route()
	if err == nil {
		err = await(ctx, time.Minute, func() error { return c.createCoordinators(ctx) })
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *cluster) close() error {
	c.admin.Close()
	return c.Close()
}

func (c *cluster) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	options = append(options, kgo.SeedBrokers(c.Addrs(lab.Plaintext)...), kgo.Dialer(dialerIn(c.BrokerNamespace)))
	return kgo.NewClient(options...)
}

// createCoordinators has Kafka make its internal topics, which would delay the first drill's clients.
func (c *cluster) createCoordinators(ctx context.Context) error {
	const group, transaction = 0, 1
	for _, kind := range []int8{group, transaction} {
		request := kmsg.NewPtrFindCoordinatorRequest()
		request.CoordinatorType = kind
		request.CoordinatorKey = "drill"
		response, err := request.RequestWith(ctx, c.admin)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
	}
	return nil
}

// awaitHealth returns when every broker knows the topics, and sees each
// partition of the cluster in sync under its preferred leader.
func (c *cluster) awaitHealth(ctx context.Context, topics ...string) error {
	return await(ctx, 90*time.Second, func() error {
		for id := 1; id <= plan.Brokers; id++ {
			if err := c.checkHealth(ctx, id, topics); err != nil {
				return fmt.Errorf("the cluster is not healthy, says broker %d: %w", id, err)
			}
		}
		return nil
	})
}

func (c *cluster) checkHealth(ctx context.Context, broker int, topics []string) error {
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.admin.Broker(broker))
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, topic := range response.Topics {
		known[*topic.Topic] = true
		for _, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				return fmt.Errorf("%s-%d is not in sync", *topic.Topic, p.Partition)
			}
			if p.Leader != p.Replicas[0] {
				_, err := kmsg.NewPtrElectLeadersRequest().RequestWith(ctx, c.admin)
				return errors.Join(fmt.Errorf("%s-%d has the leader %d", *topic.Topic, p.Partition, p.Leader), err)
			}
		}
	}
	for _, topic := range topics {
		if !known[topic] {
			return fmt.Errorf("%s is unknown", topic)
		}
	}
	return nil
}

func (c *cluster) signalBroker(id int32, signal syscall.Signal) error {
	text, err := os.ReadFile(c.Path(fmt.Sprintf("%d/pid", id)))
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	return syscall.Kill(pid, signal)
}

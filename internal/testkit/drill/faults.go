//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/drill/plan"
)

const (
	// An oversized record is above Java's batch.size, so it travels alone, and
	// below every library's own limit, so it is the broker that refuses it.
	oversizedRecord = 17000
	smallTopicLimit = 12000
	usualTopicLimit = 1 << 20

	pathMTU = 1400
	// replicationPort is the lab's listener between brokers.
	replicationPort = "9091"
)

// undo ends a fault.
type undo func() error

func nothingToUndo() error { return nil }

// inject starts the plan's fault.
func (d *drill) inject(ctx context.Context) (undo, error) {
	c := d.cluster
	broker := d.plan.Broker
	startBroker := func() error { return c.StartBroker(int(broker)) }
	switch d.plan.Fault {
	case plan.None:
		return nothingToUndo, nil
	case plan.Kill:
		return startBroker, c.KillBroker(int(broker))
	case plan.Restart:
		return startBroker, c.StopBroker(int(broker))
	case plan.Freeze:
		thaw := func() error { return c.signalBroker(broker, syscall.SIGCONT) }
		return thaw, c.signalBroker(broker, syscall.SIGSTOP)
	case plan.BlackHole:
		return c.stopDropping, c.drop(path(d.victims.address, c.Host(int(broker))), path(c.Host(int(broker)), d.victims.address))
	case plan.Forget:
		return nothingToUndo, d.forgetConnections()
	case plan.MTU:
		return c.stopDropping, d.dropLargePackets()
	case plan.ACL:
		return func() error { return c.deleteACLs(ctx) }, d.denyAccess(ctx)
	case plan.Quota:
		return d.throttle(ctx)
	case plan.TopicDeleted:
		return nothingToUndo, c.deleteTopic(ctx, d.plan.Victims.Topic)
	case plan.OpenTransaction:
		return d.openTransaction()
	case plan.TooLarge:
		return d.sendOversized(), nil
	case plan.Rejected:
		return c.stopDropping, d.reject()
	case plan.Lossy:
		const share = " numgen random mod 100 < 35"
		return c.stopDropping, c.drop("ip saddr "+d.victims.address+share, "ip daddr "+d.victims.address+share)
	case plan.OneWay:
		return c.stopDropping, c.drop(path(c.Host(int(broker)), d.victims.address))
	case plan.Unreplicated:
		// The brokers share a namespace, so they reach each other over its loopback device.
		return c.stopDropping, c.drop("iifname lo ip daddr " + c.Host(int(broker)) + " tcp dport " + replicationPort)
	case plan.ConnectionCap:
		return d.capConnections(ctx)
	case plan.BelowMinISR:
		return startBroker, c.StopBroker(int(broker))
	case plan.TopicRecreated:
		return func() error { return c.createTopic(ctx, d.plan.Victims, usualTopicLimit) }, c.deleteTopic(ctx, d.plan.Victims.Topic)
	case plan.RecordsDeleted:
		return nothingToUndo, c.deleteRecords(ctx, d.plan.Victims.Topic, int64(d.plan.Victims.Backlog*2/3))
	case plan.Compacted:
		return d.configure(ctx, kmsg.ConfigResourceTypeTopic, d.plan.Victims.Topic, "cleanup.policy", "compact")
	case plan.ClientFrozen:
		process := d.consumer.cmd.Process
		return func() error { return process.Signal(syscall.SIGCONT) }, process.Signal(syscall.SIGSTOP)
	}
	return d.misbehave()
}

func path(from, to string) string { return fmt.Sprintf("ip saddr %s ip daddr %s", from, to) }

// forgetConnections acts as a firewall that has lost its state. New
// connections work, and the old ones never do again.
func (d *drill) forgetConnections() error {
	ports, err := d.victims.ports()
	if err != nil {
		return err
	}
	list := strings.Join(ports, ",")
	return d.cluster.drop(
		fmt.Sprintf("ip saddr %s tcp sport {%s}", d.victims.address, list),
		fmt.Sprintf("ip daddr %s tcp dport {%s}", d.victims.address, list),
	)
}

// reject acts as a firewall that answers in the broker's place.
func (d *drill) reject() error {
	answer := choose(d.plan.Variant == plan.Reset, "tcp reset", "icmp admin-prohibited")
	return d.cluster.filter(path(d.victims.address, d.cluster.Host(int(d.plan.Broker))) + " ip protocol tcp reject with " + answer)
}

// capConnections lets the victims' host have none, and ends those that it has.
func (d *drill) capConnections(ctx context.Context) (undo, error) {
	lift, err := d.configure(ctx, kmsg.ConfigResourceTypeBroker, "", "max.connections.per.ip.overrides", d.victims.address+":0")
	if err != nil {
		return nil, err
	}
	ports, err := d.victims.ports()
	if err != nil {
		return nil, err
	}
	rule := fmt.Sprintf("ip saddr %s tcp sport {%s} reject with tcp reset", d.victims.address, strings.Join(ports, ","))
	return lift, d.cluster.filter(rule)
}

func (d *drill) configure(ctx context.Context, resource kmsg.ConfigResourceType, name, key, value string) (undo, error) {
	unset := func() error { return d.cluster.alterConfig(ctx, resource, name, key, nil) }
	return unset, d.cluster.alterConfig(ctx, resource, name, key, &value)
}

func (d *drill) dropLargePackets() error {
	var matches []string
	if d.plan.Variant != plan.Reads {
		matches = append(matches, fmt.Sprintf("ip saddr %s ip length > %d", d.victims.address, pathMTU))
	}
	if d.plan.Variant != plan.Writes {
		matches = append(matches, fmt.Sprintf("ip daddr %s ip length > %d", d.victims.address, pathMTU))
	}
	return d.cluster.drop(matches...)
}

func (d *drill) denyAccess(ctx context.Context) error {
	v := d.plan.Victims
	switch d.plan.Variant {
	case plan.Writes:
		return d.cluster.deny(ctx, kmsg.ACLResourceTypeTopic, v.Topic, kmsg.ACLOperationWrite)
	case plan.Reads:
		return d.cluster.deny(ctx, kmsg.ACLResourceTypeTopic, v.Topic, kmsg.ACLOperationRead)
	}
	return d.cluster.deny(ctx, kmsg.ACLResourceTypeGroup, v.Group, kmsg.ACLOperationRead)
}

// throttle allows a twelfth of what the client moves to or from each broker.
func (d *drill) throttle(ctx context.Context) (undo, error) {
	v := d.plan.Victims
	clientID := choose(d.plan.Variant == plan.Writes, v.Producer, v.Consumer)
	key := choose(d.plan.Variant == plan.Writes, "producer_byte_rate", "consumer_byte_rate")
	perBroker := v.RecordsPerSecond * v.RecordBytes / min(len(v.Replicas), plan.Brokers)
	lift := func() error { return d.cluster.setQuota(ctx, clientID, key, 0) }
	return lift, d.cluster.setQuota(ctx, clientID, key, perBroker/12)
}

// openTransaction starts a third application, beside the victims.
func (d *drill) openTransaction() (undo, error) {
	pair := d.plan.Victims
	pair.Acks = -1
	pair.Idempotent = true
	if pair.Library == plan.KafkaGo {
		pair.Library = plan.FranzGo
	}
	a, err := d.start(d.victims, pair, "transaction", pair.Topic+"-batch")
	if err != nil {
		return nil, err
	}
	return a.input.Close, nil
}

func (d *drill) sendOversized() undo {
	partitions := choose(d.plan.Variant == plan.Partition, 1, len(d.plan.Victims.Replicas))
	d.producer.oversized.Store(int32(partitions))
	return func() error {
		d.producer.oversized.Store(0)
		return nil
	}
}

// misbehave leaves the fault to the consumer's own code.
func (d *drill) misbehave() (undo, error) {
	if d.plan.Variant == plan.Killed {
		d.consumer.kill()
		return nothingToUndo, nil
	}
	trigger := d.trigger(d.consumer.clientID)
	behave := func() error { return os.RemoveAll(trigger) }
	return behave, os.WriteFile(trigger, nil, 0o644)
}

package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/progress"
)

var _ = register[consumerStalled](kind{
	name: "consumer_stalled", level: event.Warn, rank: ofClient,
	when: "A consumer stays connected, and stops fetching or committing while records wait.",
})

type consumerStalled struct{ base }

type stalledConsumer struct {
	finding
	// othersGoOn is true if it kept fetching other partitions.
	othersGoOn bool
	// silent is true if its heartbeats stopped too.
	silent bool
}

func (x *consumerStalled) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.NotFetching && s.Symptom != progress.NotCommitting {
		return nil
	}
	subject := i.Client.Family.Name()
	if i.Group != nil {
		subject = i.Group.Name
	}
	c := openFor[stalledConsumer](&x.base, subject, i, s)
	c.clients.add(i.Client.Name())
	c.likely = true
	if c.client == i.Client && !i.Over && s.Length >= c.sign.Length {
		c.sign = s
		c.about = subjectOf(i)
	}
	if s.Frozen || s.Member != nil && s.Member.Heard != 0 && s.Until-s.Member.Heard >= missedHeartbeats {
		c.silent = true
	}
	if c.impactCount == 0 {
		c.othersGoOn = x.ledger.Activity(i.Client).LastDelivery > s.Since+s.Length/2
	}
	return c
}

func (c *stalledConsumer) describe() (msg, advice string) {
	s := c.sign
	where := c.about.PartitionName()
	alive := choose(s.Member != nil && s.Member.Heard > s.Since, "kept sending heartbeats", "stayed connected")
	dump := "Take a thread dump of the application, and look for a handler that waits for a lock, a database or a remote call without a timeout"
	switch {
	case c.silent:
		return sentences(fmt.Sprintf("%s stopped reading %s and sent no heartbeats either, but closed nothing", c.clients, where),
				"Its whole process was frozen or cut off, or it is a library that sends heartbeats only between records"),
			"Look on its host for a long garbage collection, a stopped or swapped-out process, a blocked event loop or a lost network."
	case s.Symptom == progress.NotCommitting:
		fetchesAhead := !c.library().is(identity.Java) && !c.library().is(identity.KafkaJS)
		return sentences(
				fmt.Sprintf("%s went on fetching %s but stopped committing: %s stayed at offset %d", c.clients, where, s.Partition.Name(), s.Offset),
				when(fetchesAhead, "Either the application is stuck while its library fetches ahead, or it handles the records and does not commit them. Its own log tells which")),
			sentences("Check that the application still commits, and that it does not swallow an error there. After a restart it would read all those records again", when(fetchesAhead, dump))
	case s.Unlisted:
		return sentences(fmt.Sprintf("%s was given %s and kept fetching, but got none of its records", c.clients, where),
				"Its fetch session began before the capture, so the traffic does not show whether it asked for them"),
			"Check whether the leader holds the records back, for an open transaction or for replicas that are behind. Otherwise the application has paused these partitions."
	case s.Conn == nil:
		return sentences(fmt.Sprintf("%s was given %s and %s, but did not fetch", c.clients, where, alive)),
			"Check that the application polls, that it has not paused these partitions, and that it can reach their leaders."
	case s.Member == nil:
		return sentences(fmt.Sprintf("%s stayed connected but stopped fetching %s", c.clients, where),
				"Its group is not in the traffic. Either the application is stuck or has paused, or a rebalance took the partition away and no other member has begun to read it"),
			"kafka-consumer-groups --describe shows who owns the partition. If it is still this client, take a thread dump of the application."
	case c.othersGoOn:
		return sentences(fmt.Sprintf("%s stopped fetching %s at offset %d, while it went on with other partitions", c.clients, s.Partition.Name(), s.Offset)),
			"Look in the application for a partition that was paused and never resumed, or for a worker of that partition that is stuck."
	}
	return sentences(fmt.Sprintf("%s %s but stopped fetching %s", c.clients, alive, where), "The application is stuck, or has paused its partitions"), sentences(dump, "The brokers are not at fault")
}

package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var rejectedWrite = &kind{"rejected_write", event.Error, 5 * time.Minute}

const (
	// retryPatience is how long a producer may be silent before it counts as
	// having given up. Its backoff is at most a second by default.
	retryPatience = 5 * time.Second
	// refusalPatience is how long retries may keep failing. A failover is over
	// well within it.
	refusalPatience = 30 * time.Second
	// hopelessRefusals in a row show that retrying does not help, when the
	// producer was not seen to stop.
	hopelessRefusals = 3
)

// refusal is a reason to refuse a write.
type refusal struct {
	// final is true if no producer retries it.
	final       bool
	why, advice string
}

// refusals leaves out the errors that other findings tell of, and those after
// which the write may have been stored all the same.
var refusals = map[int16]refusal{
	messageTooLarge: {true, "it is larger than the topic allows",
		"Raise the topic's max.message.bytes (or the broker's message.max.bytes), or send smaller records or compress them. Keep the producer's max.request.size at or below that limit."},
	recordListTooLarge:          {true, "the batch is larger than a log segment", "Raise the topic's segment.bytes, or lower the producer's batch.size."},
	invalidTopic:                {true, "clients may not write to a topic of that name", "Correct the topic's name in the producer."},
	invalidRequiredAcks:         {true, "its acks setting is not valid", "Set the producer's acks to all, 1 or 0."},
	invalidTimestamp:            {true, "a timestamp is too far from the broker's clock", "Check the producer's clock and the unit of its timestamps, or raise the topic's message.timestamp.before.max.ms or message.timestamp.after.max.ms."},
	unsupportedForMessageFormat: {true, "the topic's message format is too old for it", "Raise the topic's message.format.version, or turn off the producer's enable.idempotence and send no headers."},
	policyViolation:             {true, "it breaks a policy of the cluster", "Ask the cluster's operator which policy applies to this topic."},
	unsupportedCompression:      {true, "its compression is not supported", "Change the producer's compression.type, or upgrade its library."},
	invalidRecord:               {true, "a record is not valid for the topic", "If the topic has cleanup.policy=compact, give every record a key. Otherwise read the broker's log."},
	unknownServerError:          {true, "the broker failed unexpectedly", "The broker's log has the exception."},
	corruptMessage:              {false, "the batch failed the broker's checks", "If the topic has cleanup.policy=compact, give every record a key. Otherwise suspect the client's library, or whatever lies between it and the broker."},
	notEnoughReplicas: {false, "too few replicas are in sync",
		"Bring back the brokers that hold the other replicas, and check that the topic's min.insync.replicas is below its replication factor."},
	outOfOrderSequence: {false, "an earlier batch is missing", "Restart the producer, and check whether unclean.leader.election.enable let the partition lose records."},
	storageError:       {false, "the broker cannot use its disk", "Check the broker's log.dirs for a full or failed disk."},
}

// rejection is one client's refused writes to one topic, for one reason.
type rejection struct {
	finding
	refusal
	client *client
	// waiting counts the partitions on which no write has been accepted since.
	waiting int
	// lost is true once a write was refused for good.
	lost    bool
	largest int64
}

func rejectionSubject(c *conn, topic, id string, code int16) string {
	return fmt.Sprintf("%q %q %d", c.client.family, cmp.Or(id, topic), code)
}

func (d *diagnoser) writeRefused(e *event.Event, c *conn, p *event.PartitionData, s *stall) {
	reason, known := refusals[p.ErrorCode]
	if !known {
		return
	}
	r := open[rejection](d, rejectedWrite, c.cluster, rejectionSubject(c, p.Topic, p.TopicID, p.ErrorCode), e)
	if r.count == 0 {
		r.refusal = reason
		r.about = subjectOf(p)
		r.problem = event.Problem{Error: kafka.ErrorName(p.ErrorCode), ErrorCode: event.Some(p.ErrorCode)}
	} else if !r.about.Partition.Is(p.Partition) {
		r.about.Partition = event.Opt[int32]{}
	}
	r.noteClient(e)
	r.client = c.client
	r.largest = max(r.largest, p.Bytes)
	// A batch of several records that is too large is split and sent again.
	r.lost = r.lost || reason.final && (p.ErrorCode != messageTooLarge || p.Records <= 1)
	if s.rejection != r {
		if s.rejection != nil {
			s.rejection.accepted(d) // the newer reason takes its place
		}
		s.rejection = r
		r.waiting++
	}
}

// explainRejection adds the broker's words, which come in an event of their own.
func (d *diagnoser) explainRejection(e *event.Event, c *conn) {
	if e.APIKey.Is(produce) && e.ErrorMessage != "" {
		if r := find[*rejection](d, rejectedWrite, c.cluster, rejectionSubject(c, e.Topic, e.TopicID, e.ErrorCode.Value)); r != nil {
			r.problem.ErrorMessage = e.ErrorMessage
		}
	}
}

func (r *rejection) accepted(d *diagnoser) {
	r.waiting--
	if r.waiting == 0 && !r.lost {
		r.impact = d.at - r.first
		d.resolve(r)
	}
}

func (r *rejection) review(d *diagnoser) {
	stopped := r.client.left > r.last || d.now-r.last >= retryPatience
	// After any other single refusal, the retry may have gone to a broker out of sight.
	inVain := r.count >= hopelessRefusals || r.problem.ErrorCode.Is(messageTooLarge) || r.problem.ErrorCode.Is(notEnoughReplicas)
	persistent := r.last-r.first >= refusalPatience || d.ending && r.count >= hopelessRefusals && r.last-r.first >= noticeableStall
	if r.lost || d.sawAll(r.client, r.first) && (persistent || stopped && inVain && d.waited(r.last, retryPatience)) {
		r.likely = !r.lost && !persistent
		for _, o := range r.cluster.outages {
			if o.raised() && !r.final {
				r.cause = &o.finding
			}
		}
		d.raise(r)
	}
	r.finding.review(d)
}

func (r *rejection) describe() (msg, advice string) {
	size := when(r.problem.ErrorCode.Is(messageTooLarge), fmt.Sprintf(" of %s%d bytes", when(r.count > 1, "up to "), r.largest))
	outcome := "No retry was seen to succeed"
	if r.lost {
		outcome = "Producers do not retry this, so those records were not stored"
	} else if r.waiting == 0 {
		outcome = "Writes were accepted again after " + text.Duration(r.impact)
	}
	return sentences(fmt.Sprintf("%s refused a write%s from %s to %s %s, because %s (%s)",
		capital(r.origin.BrokerName()), size, r.clients, r.about.PartitionName(), r.often(), r.why, r.problem.Error), outcome, r.brokerSaid()), r.advice
}

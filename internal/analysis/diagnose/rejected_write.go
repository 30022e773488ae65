package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

var _ = register[rejectedWrite](kind{
	name: "rejected_write", level: event.Error, rank: ofNetwork,
	when:   "Writes are refused for good, or for 3 s: for their size, too few in-sync replicas, a bad record and more.",
	events: []event.Kind{event.APIError},
	apis:   []int16{kafka.Produce},
})

type rejectedWrite struct{ base }

// rejection is refused writes for one reason.
type rejection struct {
	finding
	partition       *state.Partition
	brokers, places names
	largest         int64
	// severalRecords is true if a batch that was too large could have been split.
	severalRecords bool
	// inSync is the smallest set of in-sync replicas that was seen, and absences
	// are those of the other replicas.
	inSync   []int32
	absences []*state.Absence
	// overtaken is true if a later batch was stored before the one that is refused.
	overtaken bool
}

// sequences is what is needed to tell why a batch is out of order.
type sequences struct {
	producer int64
	// refused is the first batch that was refused, and stored the latest that was not.
	refused, stored event.Opt[int32]
}

var sequencesOf = state.NewSlot[*state.Partition, sequences]()

// rejectionSubject keeps clients apart, unless the cluster is at fault.
func rejectionSubject(client *state.Client, p *state.Partition, code int16) string {
	if code == kafka.NotEnoughReplicas || code == kafka.StorageError {
		return kafka.ErrorName(code)
	}
	return fmt.Sprintf("%q %q %d", client.Family.Name(), p.Topic.Label(), code)
}

func (x *rejectedWrite) observe(e *event.Event, c *state.Conn) {
	if e.Kind == event.APIError {
		x.quoteBroker(e, c)
		return
	}
	for i, p := range x.Partitions {
		batch := &e.Partitions[i]
		if batch.ErrorCode != 0 || sequencesOf.Peek(p) != nil {
			sequencesOf.Of(p).note(batch)
		}
		if batch.ErrorCode != 0 && refusalReasons[batch.ErrorCode] != "" {
			x.refused(e, c, p, batch)
		}
	}
}

func (s *sequences) note(batch *event.PartitionData) {
	switch {
	case batch.ErrorCode != 0 && (s.producer != batch.ProducerID.Value || !s.refused.Known):
		*s = sequences{producer: batch.ProducerID.Value, refused: batch.Sequence}
	case batch.ErrorCode != 0 || s.producer != batch.ProducerID.Value:
	case batch.Sequence == s.refused:
		*s = sequences{}
	default:
		s.stored = batch.Sequence
	}
}

func (x *rejectedWrite) refused(e *event.Event, c *state.Conn, p *state.Partition, batch *event.PartitionData) {
	r := open[rejection](&x.base, rejectionSubject(c.Client, p, batch.ErrorCode), e)
	switch {
	case r.count == 0:
		r.partition = p
		r.about = p.Subject()
		r.problem = problemOf(batch.ErrorCode)
	case r.partition.Topic != p.Topic:
		r.about = event.Subject{}
	case r.partition != p:
		r.about.Partition = event.Opt[int32]{}
	}
	r.noteClient(e)
	r.brokers.add(c.Broker.Name())
	r.places.add(p.Name())
	r.largest = max(r.largest, batch.Bytes)
	r.severalRecords = r.severalRecords || batch.Records > 1
	s := sequencesOf.Of(p)
	r.overtaken = r.overtaken || s.refused == batch.Sequence && s.stored.Value > s.refused.Value
}

// quoteBroker adds the broker's words, which come in an event of their own.
func (x *rejectedWrite) quoteBroker(e *event.Event, c *state.Conn) {
	if !e.APIKey.Is(kafka.Produce) || e.ErrorMessage == "" {
		return
	}
	if r := find[rejection](&x.base, c.Cluster, rejectionSubject(c.Client, x.PartitionOf(e), e.ErrorCode.Value)); r != nil {
		r.problem.ErrorMessage = e.ErrorMessage
	}
}

func (x *rejectedWrite) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Refused || !s.API.Is(kafka.Produce) || s.Partition == nil {
		return nil
	}
	return ifOpen(find[rejection](&x.base, s.Conn.Cluster, rejectionSubject(i.Client, s.Partition, s.Code)))
}

func (r *rejection) review() {
	if r.problem.ErrorCode.Is(kafka.NotEnoughReplicas) && r.d.Now-r.last < state.DetectionTime {
		r.noteReplicas()
	}
	r.finding.review()
}

func (r *rejection) noteReplicas() {
	p := r.partition
	if r.inSync == nil || len(p.ISR) < len(r.inSync) {
		r.inSync = p.ISR
	}
	for _, a := range r.cluster.Absences {
		if slices.Contains(p.Replicas, a.Broker.ID.Value) && !slices.Contains(r.absences, a) && len(r.absences) < maxNames {
			r.absences = append(r.absences, a)
		}
		r.follows(causeOfAbsence(a))
	}
}

// refusalReasons leaves out the errors that other findings tell of, and those
// after which the write may have been stored all the same.
var refusalReasons = map[int16]string{
	kafka.MessageTooLarge:             "it is larger than the topic allows",
	kafka.RecordListTooLarge:          "the batch is larger than a log segment",
	kafka.InvalidTopic:                "clients may not write to a topic of that name",
	kafka.InvalidRequiredAcks:         "its acks setting is not valid",
	kafka.InvalidTimestamp:            "a timestamp is too far from the broker's clock",
	kafka.UnsupportedForMessageFormat: "the topic's message format is too old for it",
	kafka.PolicyViolation:             "it breaks a policy of the cluster",
	kafka.UnsupportedCompression:      "its compression is not supported",
	kafka.InvalidRecord:               "a record is not valid for the topic",
	kafka.UnknownServerError:          "the broker failed unexpectedly",
	kafka.CorruptMessage:              "the batch failed the broker's checks",
	kafka.NotEnoughReplicas:           "too few replicas are in sync",
	kafka.OutOfOrderSequence:          "its sequence number is not the next one",
	kafka.StorageError:                "the broker cannot use its disk",
	kafka.InvalidTxnState:             "it is not part of an open transaction",
	kafka.TransactionAbortable:        "its transaction cannot go on",
	kafka.InvalidProducerIDMapping:    "the coordinator has forgotten its producer id",
	kafka.UnknownProducerID:           "the partition has forgotten its producer id",
}

// blamesCoordinator is true for the way in which KIP-890's check reports trouble
// with the transaction coordinator.
func (r *rejection) blamesCoordinator() bool {
	said := strings.ToLower(r.problem.ErrorMessage)
	return r.problem.ErrorCode.Is(kafka.NotEnoughReplicas) && (strings.Contains(said, "transaction") || strings.Contains(said, "coordinator"))
}

func (r *rejection) describe() (msg, advice string) {
	code := r.problem.ErrorCode.Value
	why := choose(r.blamesCoordinator(), "it could not check the write with the transaction coordinator", refusalReasons[code])
	size := when(code == kafka.MessageTooLarge, fmt.Sprintf(" of %s%d bytes", when(r.count > 1, "up to "), r.largest))
	what := fmt.Sprintf("%s refused a write%s from %s to %s %s, because %s (%s)", capital(r.brokers.identified(r.cluster).String()), size, r.clients, r.places, r.often(), why, r.problem.Error)
	return sentences(what, r.circumstances(), r.brokerSaid()), r.advice()
}

func (r *rejection) circumstances() string {
	switch code := r.problem.ErrorCode.Value; {
	case r.blamesCoordinator():
		return ""
	case code == kafka.NotEnoughReplicas:
		return r.replicaStory()
	case r.overtaken:
		return "That batch had been refused once, and a later one overtook it and was stored first"
	case code == kafka.MessageTooLarge && r.severalRecords && !r.library().is(identity.Java):
		return "Only Java's producer splits such a batch and sends it again"
	case kafka.IsFinalForWrite(code):
		return "Producers do not retry this, so those records were not stored"
	}
	return ""
}

func (r *rejection) replicaStory() string {
	replicas := r.partition.Replicas
	var told []string
	switch {
	case len(r.inSync) == 0:
	case len(r.inSync) < len(replicas):
		told = append(told, fmt.Sprintf("Of the %d replicas of %s only %s %s in sync, which is below min.insync.replicas", len(replicas), r.partition.Name(), brokerNames(r.inSync), choose(len(r.inSync) == 1, "was", "were")))
	default:
		told = append(told, fmt.Sprintf("Metadata showed all of its %s in sync, so min.insync.replicas may be above the replication factor", text.Counted(len(replicas), "replica")))
	}
	for i, a := range r.absences {
		how := choose(a.Orderly(), " was stopped in an orderly way", " left the cluster")
		if i > 0 {
			how += " before " + r.absences[i-1].Broker.Name() + " was back in sync"
		}
		told = append(told, capital(a.Broker.Name())+how)
	}
	return sentences(told...)
}

func (r *rejection) advice() string {
	library := r.library()
	switch code := r.problem.ErrorCode.Value; {
	case r.blamesCoordinator():
		return "The topic's own replicas are not at fault. Check the brokers that hold __transaction_state, and that they can reach each other."
	case code == kafka.MessageTooLarge:
		return "Raise the topic's max.message.bytes (or the broker's message.max.bytes), or send smaller records or compress them. The limit applies to a whole batch, so keep " +
			library.name(choose(r.severalRecords, batchSize, requestSize)) + " below it."
	case code == kafka.NotEnoughReplicas:
		return "Bring back the brokers that hold the other replicas, and check that the topic's min.insync.replicas is below its replication factor. " +
			"In a rolling restart, wait until no partition is under-replicated before you stop the next broker."
	case r.overtaken:
		return "The producer cannot recover by retrying: restart it. To avoid this on a new or newly moved partition, set " + library.name(inFlight) + " to 1, or upgrade the broker."
	case code == kafka.OutOfOrderSequence:
		return "Restart the producer. An earlier batch is missing: the producer gave it up, or the partition lost it, which the brokers' logs would show as a truncation."
	case code == kafka.RecordListTooLarge:
		return "Raise the topic's segment.bytes, or lower " + library.name(batchSize) + "."
	case code == kafka.InvalidRequiredAcks:
		return "Set " + library.name(acksSetting) + " to all, 1 or 0."
	case code == kafka.UnsupportedCompression:
		return "Change " + library.name(compression) + ", or upgrade the client's library."
	}
	return refusalAdvice[r.problem.ErrorCode.Value]
}

var refusalAdvice = map[int16]string{
	kafka.InvalidTopic:                "Correct the topic's name in the producer.",
	kafka.InvalidTimestamp:            "Check the producer's clock and the unit of its timestamps, or raise the topic's message.timestamp.before.max.ms or message.timestamp.after.max.ms.",
	kafka.UnsupportedForMessageFormat: "Raise the topic's message.format.version, or turn the producer's idempotence off and send no headers.",
	kafka.PolicyViolation:             "Ask the cluster's operator which policy applies to this topic.",
	kafka.InvalidRecord:               "If the topic has cleanup.policy=compact, give every record a key. Otherwise read the broker's log.",
	kafka.UnknownServerError:          "The broker's log has the exception.",
	kafka.CorruptMessage:              "If the topic has cleanup.policy=compact, give every record a key. Otherwise suspect the client's library, or whatever lies between it and the broker.",
	kafka.StorageError:                "Check the broker's log.dirs for a full or failed disk.",
	kafka.InvalidTxnState:             "The transaction had ended or timed out, or the partition was never added to it. The producer must abort and begin a new one; restart it if it does not.",
	kafka.TransactionAbortable:        "The application must abort the transaction and begin a new one.",
	kafka.InvalidProducerIDMapping:    "The producer was idle for longer than the broker's transactional.id.expiration.ms. Restart it.",
	kafka.UnknownProducerID:           "The producer was idle for longer than the broker's producer.id.expiration.ms, or retention deleted its records. Restart it, and upgrade its library.",
}

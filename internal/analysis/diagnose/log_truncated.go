package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/text"
)

var _ = register[logTruncated](kind{
	name: "log_truncated", level: event.Error, rank: ofBroker,
	when: "A leader lacks records that had been read or acknowledged.",
})

type logTruncated struct{ base }

type truncation struct {
	finding
	read bool
}

func (x *logTruncated) explain(i *progress.Impact, s *progress.Sign) incident {
	if s.Symptom != progress.Truncated {
		return nil
	}
	t := openFor[truncation](&x.base, s.Partition.Topic.Label(), i, s)
	t.origin = s.Broker.Origin()
	t.read = t.read || i.Kind == event.ImpactRecordsSkipped
	return t
}

func (t *truncation) describe() (msg, advice string) {
	s := t.sign
	msg = sentences(fmt.Sprintf("The log of %s was truncated: its leader, %s, ends at offset %d and lacks %s that had been %s",
		s.Partition.Name(), s.Broker.Name(), s.Target, text.Counted(s.Offset-s.Target, "record"), choose(t.read, "read", "acknowledged")),
		"New records will take the same offsets")
	if !t.read && !s.Replicated {
		return msg, "A write that only the leader has is lost when the leader changes. Set " + t.library().name(acksSetting) + " to all, with min.insync.replicas=2 on the topic."
	}
	return msg, "A replica that was not in sync became the leader, or a broker lost its data. Set unclean.leader.election.enable=false and min.insync.replicas=2 on the topic, and send the lost records again."
}

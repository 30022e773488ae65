package topic

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The timestamps that ask for the ends of a partition.
const (
	latest   = -1
	earliest = -2
)

// locate finds the offsets between which each partition is to be read.
func (r *reader) locate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	if err := r.listPartitions(ctx); err != nil {
		return err
	}
	r.listOffsets(ctx, earliest, func(p *partition, offset int64) { p.next = offset })
	r.listOffsets(ctx, latest, func(p *partition, offset int64) { p.end = offset })
	if !r.Since.IsZero() {
		r.listOffsets(ctx, max(r.Since.UnixMilli(), 0), func(p *partition, offset int64) {
			if offset < 0 {
				offset = p.end
			}
			r.stats.Earlier = r.stats.Earlier || offset > p.next
			p.next = offset
		})
	}
	if !r.Until.IsZero() {
		r.listOffsets(ctx, max(r.Until.UnixMilli(), 0), func(p *partition, offset int64) {
			if offset >= 0 && offset < p.end {
				r.stats.Later = true
				p.end = offset
			}
		})
	}
	if slices.ContainsFunc(r.partitions, func(p *partition) bool { return p.err == nil }) {
		return nil
	}
	return r.partitions[0].err
}

func (r *reader) listPartitions(ctx context.Context) error {
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &r.Topic}}}
	response, err := request.RequestWith(ctx, r.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return err
		}
		for _, p := range topic.Partitions {
			r.partitions = append(r.partitions, &partition{id: p.Partition})
		}
	}
	if len(r.partitions) == 0 {
		return kerr.UnknownTopicOrPartition
	}
	slices.SortFunc(r.partitions, func(a, b *partition) int { return cmp.Compare(a.id, b.id) })
	return nil
}

// partition returns nil for an id that the topic does not have.
func (r *reader) partition(id int32) *partition {
	at, found := slices.BinarySearchFunc(r.partitions, id, func(p *partition, id int32) int { return cmp.Compare(p.id, id) })
	if !found {
		return nil
	}
	return r.partitions[at]
}

var errNoOffset = errors.New("the broker gave no offset")

// listOffsets gives up the partitions that get no answer, so that the rest can be read.
func (r *reader) listOffsets(ctx context.Context, timestamp int64, take func(p *partition, offset int64)) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: r.Topic}
	waiting := map[int32]*partition{}
	for _, p := range r.partitions {
		if p.err == nil {
			asked := kmsg.NewListOffsetsRequestTopicPartition()
			asked.Partition = p.id
			asked.Timestamp = timestamp
			topic.Partitions = append(topic.Partitions, asked)
			waiting[p.id] = p
		}
	}
	if len(waiting) == 0 {
		return
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, r.client)
	if response != nil {
		for _, answered := range response.Topics {
			for _, answer := range answered.Partitions {
				if p := waiting[answer.Partition]; p != nil {
					delete(waiting, p.id)
					p.err = kerr.ErrorForCode(answer.ErrorCode)
					take(p, answer.Offset)
				}
			}
		}
	}
	for _, p := range waiting {
		p.err = cmp.Or(err, errNoOffset)
	}
}

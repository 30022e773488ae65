package track

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/records"
	"kafkatap/internal/kafka/wire"
)

// describeFetched counts one partition's records, and says how far they take
// the reader. It reads only the batches' headers.
func describeFetched(p *event.PartitionData, answer *kmsg.FetchResponseTopicPartition, skimmed bool) {
	p.Bytes = int64(wire.RecordsSize(answer.RecordBatches, skimmed))
	aborts := abortsOf(answer)
	for batch := range wire.Batches(answer.RecordBatches, skimmed) {
		p.NextOffset = event.Natural(batch.LastOffset + 1)
		aborted := aborts.Covers(batch)
		if batch.Control {
			continue
		}
		p.Records += int64(batch.Count)
		// Compaction leaves a batch's range as it was, but may remove its last
		// records. The count gives an offset that the last one left has reached.
		last := min(batch.LastOffset, batch.FirstOffset+int64(batch.Count)-1)
		if !aborted && batch.Count > 0 && last >= p.Offset.Value {
			p.LastOffset = event.Some(last)
		}
	}
}

// abortsOf reads the list that a broker gives only to a read_committed reader.
func abortsOf(answer *kmsg.FetchResponseTopicPartition) records.Aborts {
	var aborted []records.Transaction
	for _, a := range answer.AbortedTransactions {
		aborted = append(aborted, records.Transaction{ProducerID: a.ProducerID, FirstOffset: a.FirstOffset})
	}
	return records.NewAborts(aborted)
}

// acquired is the ranges of offsets that a share group's member may process.
// A broker sends whole batches, whose other records are for other members.
type acquired []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord

// count returns how many of the offsets from first to last were acquired.
func (a acquired) count(first, last int64) (n int64) {
	i, _ := slices.BinarySearchFunc(a, first, func(r kmsg.ShareFetchResponseTopicPartitionAcquiredRecord, offset int64) int {
		return cmp.Compare(r.LastOffset, offset)
	})
	// Each range moves first on, so that overlapping ones count once.
	for ; i < len(a) && max(first, a[i].FirstOffset) <= min(last, a[i].LastOffset); i++ {
		end := min(last, a[i].LastOffset)
		n += end - max(first, a[i].FirstOffset) + 1
		first = end + 1
	}
	return max(n, 0)
}

func describeAcquired(p *event.PartitionData, answer *kmsg.ShareFetchResponseTopicPartition, skimmed bool) {
	p.Bytes = int64(wire.RecordsSize(answer.Records, skimmed))
	for batch := range wire.Batches(answer.Records, skimmed) {
		if !batch.Control {
			p.Records += min(int64(batch.Count), acquired(answer.AcquiredRecords).count(batch.FirstOffset, batch.LastOffset))
		}
	}
}

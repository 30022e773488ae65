package journey

import (
	"hash/maphash"
	"slices"

	"kafkatap/decode/event"
)

// maxTwins bounds the search among records with the same bytes and timestamp.
const maxTwins = 256

// tracedPartition finds a partition's journeys by all that can identify a record.
type tracedPartition struct {
	name       string
	byOffset   map[int64]*journey
	bySequence map[sequence]*journey
	byStamp    map[fingerprint][]*journey
	byContent  map[uint64]namesakes
	// committed is each group's last offset.
	committed map[string]int64
	// undecided holds each producer's fetched records until their marker comes.
	undecided map[int64][]*journey
}

// fingerprint is the same at both ends of a journey, unless the broker sets the time.
type fingerprint struct {
	content   uint64
	timestamp event.Opt[int64]
}

// sequence identifies an idempotent producer's record. It is zero for any other.
type sequence struct {
	producerID event.Opt[int64]
	epoch      int16
	number     int32
}

// namesakes counts the journeys with one content. only is nil once there were two.
type namesakes struct {
	count int
	only  *journey
}

var seed = maphash.MakeSeed()

// fingerprintOf leaves out the headers, which a broker drops for an old consumer.
func fingerprintOf(e *event.Event) fingerprint {
	return fingerprint{content: maphash.Comparable(seed, [2]event.Opt[string]{e.Key, e.Value}), timestamp: e.Timestamp}
}

func sequenceOf(e *event.Event) sequence {
	if !e.Sequence.Known {
		return sequence{}
	}
	return sequence{producerID: e.ProducerID, epoch: e.ProducerEpoch.Value, number: e.Sequence.Value}
}

// excludes is true for two records of one producer. After a new epoch, a retry has a new number.
func (s sequence) excludes(other sequence) bool {
	return s.producerID == other.producerID && s.epoch == other.epoch && s.number != other.number
}

func (p *tracedPartition) add(j *journey) {
	if p.byStamp == nil {
		p.byOffset = map[int64]*journey{}
		p.bySequence = map[sequence]*journey{}
		p.byStamp = map[fingerprint][]*journey{}
		p.byContent = map[uint64]namesakes{}
	}
	p.byStamp[j.fingerprint] = appendLatest(p.byStamp[j.fingerprint], j, maxTwins)
	same := namesakes{count: p.byContent[j.content].count + 1}
	if same.count == 1 {
		same.only = j
	}
	p.byContent[j.content] = same
}

func (p *tracedPartition) place(j *journey, offset int64) {
	if !slices.Contains(j.offsets, offset) {
		if len(j.offsets) >= maxSteps {
			return
		}
		j.offsets = append(j.offsets, offset)
	}
	p.byOffset[offset] = j
}

func (p *tracedPartition) number(j *journey, s sequence) {
	if s.producerID.Known && !slices.Contains(j.sequences, s) && len(j.sequences) < maxSteps {
		p.bySequence[s] = j
		j.sequences = append(j.sequences, s)
	}
}

func (p *tracedPartition) remove(j *journey) {
	for _, offset := range j.offsets {
		if p.byOffset[offset] == j {
			delete(p.byOffset, offset)
		}
	}
	for _, s := range j.sequences {
		if p.bySequence[s] == j {
			delete(p.bySequence, s)
		}
	}
	p.byStamp[j.fingerprint] = slices.DeleteFunc(p.byStamp[j.fingerprint], func(twin *journey) bool { return twin == j })
	if len(p.byStamp[j.fingerprint]) == 0 {
		delete(p.byStamp, j.fingerprint)
	}
	p.byContent[j.content] = namesakes{count: p.byContent[j.content].count - 1}
	if p.byContent[j.content].count == 0 {
		delete(p.byContent, j.content)
	}
}

// numbered returns the journey of an idempotent producer's record, or nil.
func (p *tracedPartition) numbered(id fingerprint, s sequence) *journey {
	j := p.bySequence[s]
	if j == nil || j.content != id.content {
		return nil
	}
	return j
}

// alike returns the oldest journey that fits, of those with a fingerprint.
// Brokers and some producers set a new timestamp, so the content alone will do
// if no other record has it.
func (p *tracedPartition) alike(id fingerprint, fits func(*journey) bool) *journey {
	twins := p.byStamp[id]
	if at := slices.IndexFunc(twins, fits); at >= 0 {
		return twins[at]
	}
	if only := p.byContent[id.content].only; only != nil && fits(only) {
		return only
	}
	return nil
}

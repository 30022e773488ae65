package decode

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

const (
	// skimAbove is the size from which skimming is cheaper than copying. That
	// much of a frame is read before deciding, and holds any sane header.
	skimAbove = 2 << 10
	// maxPooledBytes keeps a rare large frame from staying in a pool.
	maxPooledBytes = 32 << 10
	// headerBytes is what is kept of a frame for which there is no room.
	headerBytes = 256
)

// assembly collects a frame that arrives in pieces. It grows with the bytes
// that come, never with the length that they claim.
type assembly struct {
	size, missing int
	kept          []byte
	// start holds the first bytes while they are skimmed into kept. On the
	// stack they would double that of every connection of a proxy.
	start []byte
	// charged is the room that counts towards MaxBufferedBytes.
	charged                    int
	partial, decided, skimming bool
	skimmer                    wire.Skimmer
	// holed is true if the capture lost some of its bytes, and lost if the network did.
	holed, lost bool
}

var assemblies = sync.Pool{New: func() any { return new(assembly) }}

func newAssembly(size int) *assembly {
	a := assemblies.Get().(*assembly)
	*a = assembly{size: size, missing: size, kept: a.kept[:0], start: a.start, skimmer: a.skimmer}
	return a
}

func (a *assembly) release() {
	if cap(a.kept) <= maxPooledBytes {
		assemblies.Put(a)
	}
}

// add takes the frame's next bytes. If they are too many to hold it returns the
// limit that they passed, and the frame is partial from then on.
func (a *assembly) add(data []byte, f *framer) (limit string) {
	a.missing -= len(data)
	if a.partial {
		return ""
	}
	if !a.decided && len(a.kept)+len(data) > skimAbove {
		n := skimAbove - len(a.kept)
		a.kept = append(a.kept, data[:n]...)
		data = data[n:]
		a.decide(f)
	}
	if a.skimming {
		a.kept = a.skimmer.Append(a.kept, data)
		return a.reserve(len(a.kept), f.session.decoder)
	}
	limit = a.reserve(len(a.kept)+len(data), f.session.decoder)
	if limit != "" {
		return limit
	}
	if a.charged > cap(a.kept) {
		a.kept = append(make([]byte, 0, a.charged), a.kept...)
	}
	a.kept = append(a.kept, data...)
	return ""
}

// reserve charges for room to hold need bytes. It grows fourfold, up to the
// frame's size: append's own small steps would leave several times a large
// frame's size as garbage. Without room, only the header is kept.
func (a *assembly) reserve(need int, d *Decoder) (limit string) {
	if need <= a.charged {
		return ""
	}
	room := max(need, min(4*need, a.size))
	if !a.skimming && 2*room > a.size {
		// One more step would hold most of the frame twice.
		room = max(need, a.size)
	}
	d.release(a.charged)
	limit = d.charge(room)
	if limit == "" {
		a.charged = room
		return ""
	}
	a.kept = slices.Clone(a.kept[:min(len(a.kept), headerBytes)])
	a.charged = 0
	a.partial = true
	return limit
}

// decide starts skimming if the frame, whose start is in kept, carries records.
func (a *assembly) decide(f *framer) {
	a.decided = true
	l, headerSize := f.session.recordsLayout(f.fromBroker, a.kept)
	if l == nil {
		return
	}
	a.start = append(a.start[:0], a.kept[headerSize:]...)
	a.skimming = true
	a.skimmer.Reset(l, a.size-headerSize)
	a.kept = a.skimmer.Append(a.kept[:headerSize], a.start)
}

// recordsLayout returns the layout of a frame that is worth skimming, or nil.
func (s *session) recordsLayout(fromBroker bool, start []byte) (l *schema.Layout, headerSize int) {
	if s.options.KeepRecords || s.inTokens {
		return nil, 0
	}
	if !fromBroker {
		if header, ok := wire.ParseRequestHeader(start); ok && kmsg.Key(header.Key) == kmsg.Produce {
			return schema.Request(header.Key, header.Version), header.Size
		}
		return nil, 0
	}
	i := s.waitingFor(wire.Int32(start))
	if i < 0 {
		return nil, 0
	}
	request := &s.waiting[i].Exchange
	headerSize, ok := wire.ResponseHeaderSize(start, request.APIKey, request.APIVersion)
	if key := kmsg.Key(request.APIKey); ok && (key == kmsg.ShareFetch || key == kmsg.Fetch && !fetchesMetadataLog(request)) {
		return schema.Response(request.APIKey, request.APIVersion), headerSize
	}
	return nil, 0
}

// fetchesMetadataLog reports whether the records that answer a Fetch are the
// cluster's own metadata, which is always worth keeping.
func fetchesMetadataLog(x *Exchange) bool {
	// The log is fetched alone, so a longer request is some other.
	const longest = 256
	body := wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion)
	if body.Layout == nil || len(body.Bytes) > longest {
		return false
	}
	if _, err := body.Layout.Check(body.Bytes); err != nil {
		return false
	}
	for topic := range body.Root().Get("topics").All() {
		return topic.Get("topic_id").UUID() == kafka.MetadataLogID || string(topic.Get("topic").Bytes()) == kafka.MetadataLogTopic
	}
	return false
}

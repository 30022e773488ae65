package store

import (
	"errors"
	"io"
	"slices"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded/budget"
)

// readAhead serves the neighbours of an event with the same read.
const readAhead = 8 << 10

// shownBytes is about what a stored byte costs once its body is shown or filtered.
// With ZooKeeper, every four bytes can be a value.
const shownBytes, shownZooKeeperBytes = 16, 128

var errNoMemory = errors.New("memory is too short to open a large exchange: " + budget.Advice)

// Reader reads events. What it returns is valid until its next call.
// It is not safe for concurrent use.
type Reader struct {
	// TopicName names the topic ids in bodies. It may be nil.
	TopicName func(id [16]byte) string

	store  *Store
	views  []view
	packer *packer
	// data is a part of dataOf's data, which begins at dataAt.
	data   []byte
	dataOf *segment
	dataAt int64

	event *event.Event
	// frames are the event's as they were stored, and exchange the same laid out.
	frames   []byte
	exchange Exchange
}

// NewReader returns a Reader.
func (s *Store) NewReader() *Reader { return &Reader{store: s, packer: newPacker()} }

// Event returns the event with an id, or ErrGone.
func (r *Reader) Event(id int64) (*event.Event, error) {
	holdsID := func(v view) bool { return v.first <= id && id < v.first+int64(v.rows) }
	if !slices.ContainsFunc(r.views, holdsID) {
		r.views = r.store.views()
	}
	i := slices.IndexFunc(r.views, holdsID)
	if i < 0 {
		return nil, ErrGone
	}
	segment := r.views[i].segment
	var entry [rowBytes]byte
	if err := segment.readRows(entry[:], int(id-segment.first)); err != nil {
		return nil, err
	}
	return r.load(segment, entry[:])
}

func (r *Reader) load(from *segment, entry row) (*event.Event, error) {
	offset := int64(entry.long(offsetAt))
	size := int64(entry.short(sizeAt))
	if from != r.dataOf || offset < r.dataAt || offset+size > r.dataAt+int64(len(r.data)) {
		if err := r.fill(from, offset, int(size)); err != nil {
			return nil, err
		}
	}
	r.event, r.frames = r.packer.unpack(r.data[offset-r.dataAt:][:size])
	return r.event, nil
}

func (r *Reader) fill(from *segment, offset int64, size int) error {
	wanted := max(size, readAhead)
	r.data = slices.Grow(r.data[:0], wanted)[:wanted]
	n, err := from.data.ReadAt(r.data, offset)
	r.data = r.data[:n]
	r.dataOf = from
	r.dataAt = offset
	if n >= size && errors.Is(err, io.EOF) {
		return nil
	}
	return readError(err)
}

// Exchange returns the frames of the event that was last read, or nil if it has
// none. It also gives that event its bodies.
func (r *Reader) Exchange() (*Exchange, error) {
	if len(r.frames) == 0 {
		return nil, nil
	}
	cost := int(r.event.RequestBytes+r.event.ResponseBytes) + shownBytes*len(r.frames)
	if r.event.Kind == event.ZooKeeperExchange {
		cost = shownZooKeeperBytes * len(r.frames)
	}
	if cost > shownBytes*budget.Large {
		if !budget.TakeOrCollect(cost) {
			return nil, errNoMemory
		}
		// What is given back keeps its room until the next collection.
		defer budget.Give(cost)
	}
	x := &r.exchange
	if r.event.Kind == event.ZooKeeperExchange {
		x.readZooKeeper(&input{bytes: r.frames}, r.event, r.store.options.Records)
	} else {
		x.read(r.frames, r.event, r.TopicName)
	}
	if x.Request.View != nil {
		r.event.Request.View = x.Request.View
	}
	if x.Response.View != nil {
		r.event.Response.View = x.Response.View
	}
	return x, nil
}

// shrink lets go of the room that a large event needed.
func (r *Reader) shrink() {
	if cap(r.data)+cap(r.exchange.Request.Bytes)+cap(r.exchange.Response.Bytes) > budget.Large {
		r.packer.event = event.Event{}
		*r = Reader{TopicName: r.TopicName, store: r.store, packer: r.packer}
	}
}

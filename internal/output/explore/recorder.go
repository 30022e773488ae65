package explore

import (
	"sync"
	"time"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka"
	"kafkatap/internal/output/explore/store"
)

// maxTopicNames bounds the names that are kept for the topic ids in bodies.
const maxTopicNames = 100_000

// recorder pairs events with their frames for a store, and learns the names
// that bodies are shown with.
type recorder struct {
	store *store.Store
	// pending is the exchange whose event comes next.
	pending *decode.Exchange
	// waiting are the exchanges with ZooKeeper whose events are yet to come.
	waiting []*decode.Exchange

	mu         sync.Mutex
	topicNames map[[16]byte]string
}

// Frames implements pipeline.FrameConsumer.
func (r *recorder) Frames(x *decode.Exchange) { r.pending = x }

// see must be given every event. It returns the event's frames, or nil.
func (r *recorder) see(e *event.Event) (frames *decode.Exchange) {
	switch e.Kind {
	case event.Exchange:
		frames = r.pending
		r.pending = nil
	case event.ZooKeeperExchange:
		frames = r.takeWaiting(e)
	case event.TopicState:
		r.learnName(e)
	}
	return frames
}

func (r *recorder) learnName(e *event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id, ok := kafka.ParseID(e.TopicID); ok && e.Topic != "" {
		bounded.Put(&r.topicNames, maxTopicNames, id, e.Topic)
	}
}

func (r *recorder) topicName(id [16]byte) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.topicNames[id]
}

func (r *recorder) newReader() *store.Reader {
	reader := r.store.NewReader()
	reader.TopicName = r.topicName
	return reader
}

// Tick implements event.Consumer.
func (*recorder) Tick(time.Time) {}

// End implements event.Consumer.
func (*recorder) End() {}

package fault

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/bounded"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/wire"
	"kafkatap/proxy"
)

// An action is one kind of fault.
type action interface {
	// fits reports whether the fault could act on x, which is in its scope.
	fits(x *exchange) bool
	// inject changes x's plan, and says in words what it did.
	inject(x *exchange, f *fault) string
}

// kinds builds each kind's action from its value. It may adjust the scope.
var kinds = map[string]func(value string, s *scope) (action, error){
	"error":         newRefusal,
	"delay":         newDelay,
	"throttle":      newThrottle,
	"drop-response": newDropResponse,
	"disconnect":    newDisconnect,
	"max-version":   newMaxVersion,
}

// fault is one parsed spec.
type fault struct {
	spec, kind string
	action     action
	scope      scope
	schedule   schedule
}

// exchange is a request, and the plan for it.
type exchange struct {
	head wire.RequestStart
	// request is nil if it cannot be decoded.
	request  kmsg.Request
	subjects []subject
	injector *Injector

	// forward is what the broker gets, or nil.
	forward []byte
	// answer stands in for the response when nothing is forwarded.
	answer kmsg.Response
	// invented is true when no response will come from the broker.
	invented bool
	edits    []func(kmsg.Response)
	// delay holds back the response, and mute the requests after it.
	delay, mute time.Duration
	// hangUp ends the connection in place of the response.
	hangUp bool
	// settled is true once a fault has decided whether the broker does the work.
	settled bool
	notes   []*stream.Fault
}

// Injector applies faults to all of a proxy's connections. Its methods may be
// called from any goroutine.
type Injector struct {
	mu     sync.Mutex
	faults []*fault
	// Both are learnt from Metadata responses.
	topicNames map[[16]byte]string
	brokerIDs  map[string]int32
	refused    map[producerPartition]refusedBatch
}

// maxRemembered bounds each of an Injector's maps.
const maxRemembered = 1 << 18

// New returns an Injector without faults.
func New() *Injector {
	return &Injector{
		topicNames: map[[16]byte]string{},
		brokerIDs:  map[string]int32{},
		refused:    map[producerPartition]refusedBatch{},
	}
}

// Add starts a fault such as "error=NOT_LEADER_OR_FOLLOWER,api=Produce,count=3",
// on open connections too. Its after= and for= count from now. Requests that
// come after remove are spared; a response that is being delayed stays delayed.
func (in *Injector) Add(spec string) (remove func(), err error) {
	added, err := parse(spec)
	if err != nil {
		return nil, fmt.Errorf("fault %q: %w", spec, err)
	}
	added.schedule.start = time.Now()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.faults = append(in.faults, added)
	return func() { in.remove(added) }, nil
}

func (in *Injector) remove(unwanted *fault) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.faults = slices.DeleteFunc(in.faults, func(f *fault) bool { return f == unwanted })
}

// Hook is a [proxy.Hook]. Put it in Config.Hooks, after any hook that logs in.
func (in *Injector) Hook(_ context.Context, link *proxy.Link) (net.Conn, error) {
	return newConn(in, link), nil
}

// mayTouch reports whether a request has to be held and decoded.
func (in *Injector) mayTouch(key int16) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case kmsg.Key(key) == kmsg.Fetch:
		// A session names its partitions only once, perhaps before a fault is added.
		return true
	case kmsg.Key(key) == kmsg.Produce && len(in.refused) > 0:
		// A refused batch must not be overtaken, even once its fault is removed.
		return true
	}
	return slices.ContainsFunc(in.faults, func(f *fault) bool { return f.scope.hasAPI(key) })
}

// plan applies each fault that is due to x.
func (in *Injector) plan(x *exchange, link *proxy.Link, session *fetchSession) {
	in.mu.Lock()
	defer in.mu.Unlock()
	x.injector = in
	if x.request != nil {
		x.subjects = session.complete(x.request, subjectsOf(x.request))
		for i := range x.subjects {
			in.name(&x.subjects[i])
		}
	}
	broker := link.BrokerID
	if id, ok := in.brokerIDs[link.Target]; ok && broker < 0 {
		broker = id
	}
	in.refuseOvertakers(x)
	for _, f := range in.faults {
		if f.scope.covers(x, broker, link.Target) && f.action.fits(x) && f.schedule.fires(time.Now()) {
			x.note(f, f.action.inject(x, f))
		}
	}
}

func (x *exchange) note(f *fault, detail string) {
	x.notes = append(x.notes, &stream.Fault{Kind: f.kind, Spec: f.spec, Detail: detail, CorrelationID: x.head.CorrelationID})
}

func (x *exchange) api() string { return kafka.APIName(x.head.Key) }

// name fills in a topic's name from its id. The caller holds in.mu.
func (in *Injector) name(s *subject) {
	if s.topic == "" {
		s.topic = in.topicNames[s.id]
	}
}

func (in *Injector) learn(resp *kmsg.MetadataResponse) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, b := range resp.Brokers {
		bounded.Put(&in.brokerIDs, maxRemembered, net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))), b.NodeID)
	}
	for _, t := range resp.Topics {
		if t.Topic != nil && t.TopicID != [16]byte{} {
			bounded.Put(&in.topicNames, maxRemembered, t.TopicID, *t.Topic)
		}
	}
}

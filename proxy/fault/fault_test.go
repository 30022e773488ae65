package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/proxy"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is a hooked connection to a broker that accepts everything.
type rig struct {
	net.Conn
	sent     []kmsg.Request
	received int
	injector *Injector

	mu    sync.Mutex
	heard []kmsg.Request
	notes []*stream.Fault
}

func injectorWith(specs ...string) *Injector {
	in := New()
	for _, spec := range specs {
		must(in.Add(spec))
	}
	return in
}

func newRig(t *testing.T, specs ...string) *rig {
	near, far := net.Pipe()
	r := &rig{injector: injectorWith(specs...)}
	r.Conn = must(r.injector.Hook(context.Background(), &proxy.Link{Conn: near, BrokerID: 1, Target: "kafka:9092", Note: func(n stream.Note) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.notes = append(r.notes, n.Fault)
	}}))
	t.Cleanup(func() { r.Close() })
	answers := make(chan []byte, 100)
	go func() {
		for frame := range answers {
			_, _ = far.Write(frame)
		}
	}()
	go func() {
		defer close(answers)
		for frame, err := wire.ReadResponse(far); err == nil; frame, err = wire.ReadResponse(far) {
			head, _ := wire.PeekRequest(frame)
			req := must(wire.DecodeRequest(frame))
			r.mu.Lock()
			r.heard = append(r.heard, req)
			r.mu.Unlock()
			if head.Answered {
				answers <- kafkatest.ResponseFrame(accept(req), head.CorrelationID)
			}
		}
	}()
	return r
}

var ordersID = [16]byte{1}

func accept(req kmsg.Request) kmsg.Response {
	resp := req.ResponseKind()
	switch resp := resp.(type) {
	case *kmsg.ProduceResponse, *kmsg.FetchResponse:
		setErrors(resp, subjectsOf(req), nil)
	case *kmsg.MetadataResponse:
		resp.Topics = []kmsg.MetadataResponseTopic{{Topic: kmsg.StringPtr("orders"), TopicID: ordersID}}
	case *kmsg.ApiVersionsResponse:
		resp.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: 0, MaxVersion: 13}, {ApiKey: 1, MinVersion: 4, MaxVersion: 18}, {ApiKey: 68, MaxVersion: 1}}
	}
	return resp
}

// ask pipelines requests, and returns the responses up to a hang-up.
func (r *rig) ask(requests ...kmsg.Request) (responses []kmsg.Response) {
	var frames []byte
	for _, req := range requests {
		frames = append(frames, kafkatest.RequestFrame(req, int32(len(r.sent)), "app")...)
		r.sent = append(r.sent, req)
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		for piece := range slices.Chunk(frames, 7) {
			must(r.Write(piece))
		}
	}()
	defer func() { <-written }()
	for ; r.received < len(r.sent); r.received++ {
		frame, err := wire.ReadResponse(r)
		if errors.Is(err, io.EOF) {
			break
		}
		if id := wire.CorrelationID(must(frame, err)); int(id) != r.received {
			panic(fmt.Sprintf("response %d came in place of %d", id, r.received))
		}
		resp := r.sent[r.received].ResponseKind()
		if isRefusedVersions(&exchange{head: wire.RequestStart{RequestHeader: wire.RequestHeader{Key: resp.Key()}}}, frame) {
			resp.SetVersion(0)
		}
		must(0, wire.DecodeResponse(frame, resp))
		responses = append(responses, resp)
	}
	return responses
}

// told sums up what the broker heard, once it has heard everything.
func (r *rig) told() (all []string) {
	synctest.Wait()
	for _, req := range r.heard {
		all = append(all, strings.TrimSpace(kmsg.NameForKey(req.Key())+" "+describe(subjectsOf(req))))
	}
	return all
}

// codes sums up the error codes in responses, at any depth.
func codes(responses ...kmsg.Response) string {
	var walk func(v reflect.Value) []int64
	walk = func(v reflect.Value) (found []int64) {
		if code := field(v, "ErrorCode"); code.IsValid() && (code.Int() != 0 || field(v, "Partition").IsValid()) {
			found = append(found, code.Int())
		}
		for _, list := range []string{"Topics", "Partitions", "Groups", "Coordinators"} {
			for _, element := range elements(v, list) {
				found = append(found, walk(element)...)
			}
		}
		return found
	}
	var all [][]int64
	for _, resp := range responses {
		all = append(all, walk(reflect.ValueOf(resp).Elem()))
	}
	return fmt.Sprint(all)
}

const emptyBatchLength = wire.BatchHeaderSize - wire.BatchPrefixSize

func produce(topic string, sequence int32, partitions ...int32) *kmsg.ProduceRequest {
	batch := kmsg.RecordBatch{Length: emptyBatchLength, Magic: 2, ProducerID: 7, FirstSequence: sequence}
	if sequence < 0 {
		batch.ProducerID = -1
	}
	t := kmsg.ProduceRequestTopic{Topic: topic, TopicID: ordersID}
	for _, p := range partitions {
		t.Partitions = append(t.Partitions, kmsg.ProduceRequestTopicPartition{Partition: p, Records: batch.AppendTo(nil)})
	}
	return &kmsg.ProduceRequest{Version: 9, Acks: -1, Topics: []kmsg.ProduceRequestTopic{t}}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

var heartbeat = &kmsg.HeartbeatRequest{Version: 4}

func TestError(t *testing.T) {
	bubble(t, "the broker does not do the refused work", func(t *testing.T) {
		r := newRig(t, "error=NOT_LEADER_OR_FOLLOWER,api=Produce,topic=orders,partition=1,count=2")
		got := r.ask(produce("other", -1, 1), produce("orders", -1, 0, 1), produce("orders", -1, 1), heartbeat, produce("orders", -1, 1))
		equal(t, "codes", codes(got...), "[[0] [0 6] [6] [] [0]]")
		equal(t, "heard", r.told(), []string{"Produce other-1", "Produce orders-0", "Heartbeat", "Produce orders-1"})
		equal(t, "note", *r.notes[1], stream.Fault{Kind: "error", Spec: r.notes[0].Spec, CorrelationID: 2, Detail: "answered Produce for orders-1 with NOT_LEADER_OR_FOLLOWER"})
	})
	bubble(t, "later batches wait for the refused one", func(t *testing.T) {
		const last = 1<<31 - 1
		r := newRig(t, "error=6,api=Produce,partition=0,count=1")
		got := r.ask(produce("orders", last, 0), produce("orders", 0, 0, 1), produce("orders", last, 0), produce("orders", 0, 0))
		equal(t, "codes", codes(got...), "[[6] [0 6] [0] [0]]")
		equal(t, "heard", r.told(), []string{"Produce orders-1", "Produce orders-0", "Produce orders-0"})
		equal(t, "notes", len(r.notes), 2)
	})
	bubble(t, "a final error does not spread to later batches", func(t *testing.T) {
		r := newRig(t, "error=INVALID_RECORD,api=Produce,count=1")
		equal(t, "codes", codes(r.ask(produce("orders", 0, 0), produce("orders", 1, 0))...), "[[87] [45]]")
		nextEpoch := func(sequence int32) kmsg.Request {
			req := produce("orders", sequence, 0)
			req.Topics[0].Partitions[0].Records = (&kmsg.RecordBatch{Length: emptyBatchLength, Magic: 2, ProducerID: 7, ProducerEpoch: 1, FirstSequence: sequence}).AppendTo(nil)
			return req
		}
		equal(t, "codes in the next epoch", codes(r.ask(nextEpoch(1), nextEpoch(0), nextEpoch(1))...), "[[45] [0] [0]]")
	})
	bubble(t, "topic ids and fetch sessions", func(t *testing.T) {
		r := newRig(t, "error=6,api=Fetch,topic=orders,after=1")
		r.ask(&kmsg.MetadataRequest{Version: 12})
		full := &kmsg.FetchRequest{Version: 17, Topics: []kmsg.FetchRequestTopic{{TopicID: ordersID, Partitions: []kmsg.FetchRequestTopicPartition{{Partition: 3}}}}}
		forget := &kmsg.FetchRequest{Version: 17, SessionEpoch: 2, ForgottenTopics: []kmsg.FetchRequestForgottenTopic{{TopicID: ordersID, Partitions: []int32{3}}}}
		got := r.ask(full, &kmsg.FetchRequest{Version: 17, SessionEpoch: 1}, forget)
		equal(t, "codes", codes(got...), "[[0] [6] []]")
		equal(t, "id", got[1].(*kmsg.FetchResponse).Topics[0].TopicID, ordersID)
	})
	bubble(t, "acks=0 is hung up on", func(t *testing.T) {
		r := newRig(t, "error=6,api=Produce")
		req := produce("orders", -1, 0)
		req.Acks = 0
		equal(t, "responses", len(r.ask(heartbeat, req, heartbeat)), 1)
		equal(t, "heard", r.told(), []string{"Heartbeat"})
	})
}

func TestErrorInEveryVersionOfEveryAPI(t *testing.T) {
	injected := map[int16]bool{}
	for req := range kafkatest.EveryExchange(1) {
		spec := fmt.Sprintf("error=REQUEST_TIMED_OUT,api=%d", req.Key())
		if _, err := parse(spec); err != nil || req.Key() == int16(kmsg.ControlledShutdown) || req.Key() == int16(kmsg.ApiVersions) {
			continue
		}
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, spec)
			got := codes(r.ask(req)...)
			reading := req.Key() == int16(kmsg.Fetch) || req.Key() == int16(kmsg.Metadata)
			if hit := len(r.notes) > 0; hit != strings.Contains(got, "7") || hit && !reading && len(r.told()) > 0 {
				t.Errorf("%T v%d: notes %v, codes %s, the broker heard %v", req, req.GetVersion(), r.notes, got, r.told())
			} else if hit {
				injected[req.Key()] = true
			}
		})
	}
	for _, key := range append([]kmsg.Key{kmsg.Fetch, kmsg.Metadata, kmsg.FindCoordinator, kmsg.OffsetFetch, kmsg.JoinGroup, kmsg.AddPartitionsToTxn, kmsg.EndTxn}, separable...) {
		if !injected[int16(key)] {
			t.Errorf("%s was never refused", key.Name())
		}
	}
}

func TestOtherKinds(t *testing.T) {
	bubble(t, "delay", func(t *testing.T) {
		r, start := newRig(t, "delay=3s,api=Heartbeat,client-id=app,broker=1", "delay=1h,client-id=other", "delay=1h,broker=2"), time.Now()
		r.ask(heartbeat, produce("orders", -1, 0))
		equal(t, "time", time.Since(start), 3*time.Second)
	})
	bubble(t, "throttle", func(t *testing.T) {
		r, start := newRig(t, "throttle=2s,api=Produce"), time.Now()
		equal(t, "throttle", r.ask(produce("orders", -1, 0))[0].(*kmsg.ProduceResponse).ThrottleMillis, 2000)
		equal(t, "time to the response", time.Since(start), 0)
		r.ask(heartbeat)
		equal(t, "time to the next", time.Since(start), 2*time.Second)
		old := produce("orders", -1, 0)
		old.Version = 3
		r.ask(old)
		equal(t, "time to an old version's response", time.Since(start), 4*time.Second)
	})
	bubble(t, "drop-response", func(t *testing.T) {
		r := newRig(t, "drop-response,api=Produce")
		equal(t, "responses", len(r.ask(heartbeat, produce("orders", -1, 0), heartbeat)), 1)
		equal(t, "heard", r.told(), []string{"Heartbeat", "Produce orders-0"})
	})
	bubble(t, "disconnect", func(t *testing.T) {
		r := newRig(t, "disconnect,api=Produce")
		equal(t, "responses", len(r.ask(heartbeat, produce("orders", -1, 0), heartbeat)), 1)
		equal(t, "heard", r.told(), []string{"Heartbeat"})
	})
	for spec, want := range map[string]string{
		"max-version=2.8":           "35 18:3 | 0 0:9 1:12",
		"max-version=7,api=Produce": "0 0:7 1:18 68:1 | 0 0:7 1:18 68:1",
		"max-version=3,api=Fetch":   "0 0:13 68:1 | 0 0:13 68:1",
	} {
		bubble(t, spec, func(t *testing.T) {
			var got []string
			for _, resp := range newRig(t, spec).ask(&kmsg.ApiVersionsRequest{Version: 4}, &kmsg.ApiVersionsRequest{Version: 3}) {
				text := fmt.Sprint(resp.(*kmsg.ApiVersionsResponse).ErrorCode)
				for _, api := range resp.(*kmsg.ApiVersionsResponse).ApiKeys {
					text += fmt.Sprintf(" %d:%d", api.ApiKey, api.MaxVersion)
				}
				got = append(got, text)
			}
			equal(t, "offer", strings.Join(got, " | "), want)
		})
	}
}

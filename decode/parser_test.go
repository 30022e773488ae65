package decode_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/internal/testkit/replay"
)

// one decodes a conversation that holds a single exchange.
func one(t *testing.T, steps []step, check func(*decode.Exchange)) {
	t.Helper()
	count := 0
	play(decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		count++
		check(x)
	}}, decode.Options{}), true, steps)
	if count != 1 {
		t.Errorf("%d exchanges", count)
	}
}

func TestEveryVersionOfEveryAPI(t *testing.T) {
	var parser decode.Parser
	for request, response := range kafkatest.EveryExchange(1) {
		if request.Key() == kmsg.StopReplica.Int16() && request.GetVersion() == 4 {
			continue // kmsg encodes it wrongly: see TestStopReplicaV4
		}
		one(t, []step{ask(request, 1), answer(response, 1)}, func(x *decode.Exchange) {
			gotRequest, err1 := parser.Request(x)
			gotResponse, err2 := parser.Response(x)
			if err := errors.Join(err1, err2); err != nil {
				t.Fatalf("%T v%d: %v", request, x.APIVersion, err)
			}
			if !bytes.Equal(gotRequest.AppendTo(nil), request.AppendTo(nil)) || !bytes.Equal(gotResponse.AppendTo(nil), response.AppendTo(nil)) {
				t.Errorf("%T v%d came out changed", request, x.APIVersion)
			}
		})
	}
}

func TestStopReplicaV4(t *testing.T) {
	const header, body = "\x00\x05\x00\x04\x00\x00\x00\x01\x00\x03app\x00", "\x00\x00\x00\x07" + "\x01" + "\x00\x00\x00\x2a" + "\x00\x00\x00\x00\x00\x00\x00\x09\x01\x00"
	one(t, []step{framed(client, header+body)}, func(x *decode.Exchange) {
		m, err := new(decode.Parser).Request(x)
		if r, _ := m.(*kmsg.StopReplicaRequest); err != nil || !r.IsKRaftController || r.ControllerEpoch != 42 || r.BrokerEpoch != 9 {
			t.Errorf("%+v, %v", m, err)
		}
	})
}

func TestRefusedApiVersionsIsVersionZero(t *testing.T) {
	future := framed(client, "\x00\x12\x00\x09\x00\x00\x00\x01\x00\x03app\x00unknown")
	one(t, []step{future, answer(&kmsg.ApiVersionsResponse{ErrorCode: 35, ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: 18, MaxVersion: 3}}}, 1)}, func(x *decode.Exchange) {
		var parser decode.Parser
		if _, err := parser.Request(x); err == nil {
			t.Error("a request from the future decoded")
		}
		if m, err := parser.Response(x); err != nil || m.GetVersion() != 0 {
			t.Errorf("%+v, %v", m, err)
		}
	})
}

func TestBytesAfterARequestAreCounted(t *testing.T) {
	for frame, want := range map[string]int{
		"\x00\x03\x00\x0c\x00\x00\x00\x01\x00\x03app\x00" + "\x00\x00\x00\x00\x01\x00\x00": 3,
		"\x00\x12\x00\x00\x00\x00\x00\x01\x00\x03app" + "\x00\x00\x00\x00":                 4,
		"\x00\x03\x00\x0c\x00\x00\x00\x01\x00\x03app\x00" + "\x01\x00\x00\x00\x01\x00\x00": 3,
	} {
		one(t, []step{framed(client, frame)}, func(x *decode.Exchange) {
			var parser decode.Parser
			if _, err := parser.Request(x); err != nil || parser.TrailingBytes() != want {
				t.Errorf("%q: %d bytes trail, %v", frame, parser.TrailingBytes(), err)
			}
		})
	}
}

func TestSkimmedFrameKeepsBatchesAndOffsets(t *testing.T) {
	batch := kafkatest.Batch(7, make([]byte, 3000), []byte("second"))
	records := slices.Concat(batch, batch, batch[:100])
	for _, version := range []int16{7, 9} {
		frame := ask(produce(version, 1, records), 1).data
		one(t, split([]step{{from: client, data: frame}}, func() int { return 13 }), func(x *decode.Exchange) {
			m, err := new(decode.Parser).Request(x)
			if err != nil || !x.Request.Skimmed || len(x.Request.Raw) > 300 {
				t.Fatalf("v%d: kept %d bytes, %v", version, len(x.Request.Raw), err)
			}
			digest := m.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records
			batches := slices.Collect(wire.Batches(digest, true))
			if len(batches) != 2 || batches[1].LastOffset != 8 || batches[1].Size != len(batch) || wire.RecordsSize(digest, true) != len(records) {
				t.Errorf("v%d: %+v", version, batches)
			}
		})
		one(t, []step{{from: client, data: kafkatest.Frame(append(frame[4:], 0))}}, func(x *decode.Exchange) {
			var parser decode.Parser
			if _, err := parser.Request(x); err != nil || parser.TrailingBytes() != 1 {
				t.Errorf("v%d: %d bytes trail, %v", version, parser.TrailingBytes(), err)
			}
			body := wire.RequestBody(x.Request.Raw, x.Request.HeaderSize, x.APIKey, x.APIVersion)
			body.Skimmed = true
			_, err := body.Check()
			if malformed, ok := errors.AsType[*schema.Error](err); !ok || malformed.Offset != len(frame) {
				t.Errorf("v%d: %v, want offset %d", version, err, len(frame))
			}
		})
	}
}

// normalised treats empty and nil slices alike, as kmsg's own readers do not.
func normalised(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			normalised(v.Field(i))
		}
	case reflect.Slice:
		if v.Len() == 0 && v.CanSet() {
			v.SetZero()
		}
		for i := 0; i < v.Len() && v.Type().Elem().Kind() == reflect.Struct; i++ {
			normalised(v.Index(i))
		}
	}
}

func TestSteadyReadersAgreeWithKmsg(t *testing.T) {
	type message interface{ ReadFrom([]byte) error }
	compared := 0
	compare := func(got, want message, frame decode.Frame) {
		if err := want.ReadFrom(frame.Raw[frame.HeaderSize:]); err != nil {
			t.Fatal(err)
		}
		normalised(reflect.ValueOf(got).Elem())
		normalised(reflect.ValueOf(want).Elem())
		compared++
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	}
	var parser decode.Parser
	for _, name := range []string{"old-cluster", "many-clients", "leader-move", "zookeeper-era", "every-api"} {
		replay.Streams(t, replay.File(t, name), decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
			if x.Outcome != decode.Answered || x.APIKey > kmsg.Fetch.Int16() {
				return
			}
			request, _ := parser.Request(x)
			response, _ := parser.Response(x)
			wantRequest, wantResponse := kmsg.RequestForKey(x.APIKey), kmsg.ResponseForKey(x.APIKey)
			wantRequest.SetVersion(x.APIVersion)
			wantResponse.SetVersion(x.APIVersion)
			compare(request, wantRequest, x.Request)
			compare(response, wantResponse, x.Response)
		}}, decode.Options{KeepRecords: true}))
	}
	if compared < 1000 {
		t.Errorf("only %d bodies were compared", compared)
	}
}

func TestFalseCountAllocatesNothing(t *testing.T) {
	const header, start = "\x00\x00\x00\x02\x00\x00\x00\x01\x00\x03app", "\x00\x01\x00\x00\x00\x00" + "\x00\x04\x00\x00"
	one(t, []step{framed(client, header+start+string(bytes.Repeat([]byte{0xf0}, 1<<20)))}, func(x *decode.Exchange) {
		var err error
		if used := allocatedBy(func() { _, err = new(decode.Parser).Request(x) }); err == nil || used > 1<<20 {
			t.Errorf("%d bytes were allocated: %v", used, err)
		}
	})
}

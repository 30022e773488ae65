package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	logs "go.uber.org/zap/zaptest/observer"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

// scanners are a connection's two directions, without sockets.
type scanners struct {
	pending   pending
	requests  requests
	responses responses
	logs      *logs.ObservedLogs
}

func portFor(id int32) uint16 { return uint16(20000 + id%1000) }

func newScanners(host string) *scanners {
	core, observed := logs.New(zapcore.InfoLevel)
	w := &scanners{logs: observed}
	w.requests.pending, w.responses.pending = &w.pending, &w.pending
	w.responses.rewriter = &rewriter{
		host:  host,
		route: func(id int32, _ string, _ int32) (uint16, error) { return portFor(id), nil },
		log:   &messages{log: zap.New(core)},
	}
	return w
}

// A cutter gives the size of the next piece.
type cutter func() int

func whole() int  { return 1 << 30 }
func byByte() int { return 1 }

func atRandom(seed uint64, most int) cutter {
	random := rand.New(rand.NewPCG(seed, 0))
	return func() int { return 1 + random.IntN(most) }
}

func cutters() map[string]cutter {
	return map[string]cutter{"whole": whole, "by byte": byByte, "small pieces": atRandom(1, 40), "large pieces": atRandom(2, 30000)}
}

func (w *scanners) run(t testing.TB, requests, responses []byte, next cutter) (out []byte) {
	t.Helper()
	for len(requests) > 0 {
		n := min(next(), len(requests))
		if got := w.requests.scan(requests[:n]); got != n {
			t.Fatalf("forwarded %d of %d request bytes", got, n)
		}
		requests = requests[n:]
	}
	for len(responses) > 0 {
		piece := slices.Clone(responses[:min(next(), len(responses))])
		rewritten, err := w.responses.rewrite(piece)
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, rewritten...)
		w.responses.release()
		clear(piece) // The buffer is only borrowed.
		responses = responses[len(piece):]
	}
	if rw := w.responses.rewriter; rw != nil {
		rw.log.flush(patience)
	}
	return append(out, w.responses.withheld()...)
}

func (w *scanners) exchange(t testing.TB, resp kmsg.Response, next cutter) []byte {
	t.Helper()
	return w.run(t, requestFor(resp, 7), kafkatest.ResponseFrame(resp, 7), next)
}

func requestFor(resp kmsg.Response, correlationID int32) []byte {
	req := resp.RequestKind()
	if produce, ok := req.(*kmsg.ProduceRequest); ok {
		produce.Acks = -1
	}
	return kafkatest.RequestFrame(req, correlationID, "test")
}

// eachAddress visits the structs in which the seven responses name a broker.
func eachAddress(resp kmsg.Response, visit func(reflect.Value)) {
	list := map[kmsg.Key]string{
		kmsg.Metadata: "Brokers", kmsg.FindCoordinator: "Coordinators", kmsg.DescribeCluster: "Brokers",
		kmsg.Produce: "Brokers", kmsg.Fetch: "Brokers", kmsg.ShareFetch: "NodeEndpoints", kmsg.ShareAcknowledge: "NodeEndpoints",
	}[kmsg.Key(resp.Key())]
	v := reflect.ValueOf(resp).Elem()
	switch {
	case list == "":
	case list == "Coordinators" && resp.GetVersion() < 4:
		visit(v)
	case resp.Key() == int16(kmsg.Produce) && resp.GetVersion() < 10, resp.Key() == int16(kmsg.Fetch) && resp.GetVersion() < 16:
		v.FieldByName(list).SetZero()
	default:
		for _, element := range v.FieldByName(list).Seq2() {
			visit(element)
		}
	}
}

func setAddress(v reflect.Value, host string, port int64) {
	v.FieldByName("Host").SetString(host)
	v.FieldByName("Port").SetInt(port)
}

func toProxy(resp kmsg.Response, host string) {
	eachAddress(resp, func(v reflect.Value) { setAddress(v, host, int64(portFor(int32(v.FieldByName("NodeID").Int())))) })
}

// conversation has every version of every API, and what a client should get.
func conversation() (requests, responses, want []byte, rewritten map[int16]bool) {
	rewritten = map[int16]bool{}
	var id int32
	for req, resp := range kafkatest.EveryExchange(1) {
		id++
		switch resp := resp.(type) {
		case *kmsg.DescribeClusterResponse:
			resp.EndpointType = 1
		case *kmsg.ApiVersionsResponse:
			resp.ApiKeys = nil
		}
		eachAddress(resp, func(v reflect.Value) {
			rewritten[resp.Key()] = true
			v.FieldByName("NodeID").SetInt(int64(id))
			setAddress(v, "kafka.internal", 9092)
		})
		requests = append(requests, kafkatest.RequestFrame(req, id, "test")...)
		responses = append(responses, kafkatest.ResponseFrame(resp, id)...)
		toProxy(resp, "proxy")
		want = append(want, kafkatest.ResponseFrame(resp, id)...)
	}
	return requests, responses, want, rewritten
}

func TestOnlyAddressesChangeInEveryVersionOfEveryAPI(t *testing.T) {
	requests, responses, want, rewritten := conversation()
	if len(rewritten) != 7 {
		t.Fatalf("the conversation has addresses in %d APIs, want 7", len(rewritten))
	}
	for name, next := range cutters() {
		w := newScanners("proxy")
		if got := w.run(t, requests, responses, next); !bytes.Equal(got, want) || w.logs.Len() > 0 {
			t.Errorf("%s: got %d bytes that differ from the %d wanted; logs: %v", name, len(got), len(want), w.logs.All())
		}
		w = newScanners("")
		w.responses.rewriter = nil
		got := w.run(t, requests, responses, next)
		if waiting, _ := w.pending.state(); !bytes.Equal(got, responses) || waiting != 0 {
			t.Errorf("%s, not rewriting: bytes changed, or %d requests still wait", name, waiting)
		}
	}
}

func TestKnownVersionsAreKmsgs(t *testing.T) {
	for key, a := range addressAPIs {
		if a != nil && a.maxVersion != kmsg.RequestForKey(int16(key)).MaxVersion() {
			t.Errorf("kmsg has a newer %s: check its layout, and raise maxVersion", kmsg.NameForKey(int16(key)))
		}
	}
}

func TestWhatIsNoBrokerIsLeftAlone(t *testing.T) {
	for _, resp := range []kmsg.Response{
		&kmsg.FindCoordinatorResponse{Version: 3, ErrorCode: 15, NodeID: -1, Port: -1},
		&kmsg.FindCoordinatorResponse{Version: 6, Coordinators: []kmsg.FindCoordinatorResponseCoordinator{{Key: "g", ErrorCode: 30}}},
		&kmsg.DescribeClusterResponse{Version: 2, EndpointType: 2, Brokers: []kmsg.DescribeClusterResponseBroker{{NodeID: 1, Host: "controller", Port: 9093}}},
	} {
		if got := newScanners("proxy").exchange(t, resp, whole); !bytes.Equal(got, kafkatest.ResponseFrame(resp, 7)) {
			t.Errorf("%+v was changed", resp)
		}
	}
}

func bigFetch(records int, host string) *kmsg.FetchResponse {
	partition := kmsg.NewFetchResponseTopicPartition()
	partition.RecordBatches = bytes.Repeat([]byte{1}, records)
	resp := &kmsg.FetchResponse{Version: 17, Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{partition, partition}}}}
	if host != "" {
		resp.Brokers = []kmsg.FetchResponseBroker{{NodeID: 2, Host: host, Port: 9092}}
	}
	return resp
}

func TestStreamingFramesKeepTheirLength(t *testing.T) {
	const proxyHost = "proxy.example"
	for hostLen := 1; hostLen < 200; hostLen++ {
		host := strings.Repeat("k", hostLen)
		fetch := bigFetch(smallFrame, host)
		fetch.UnknownTags.Set(5, []byte("kept"))
		share := &kmsg.ShareFetchResponse{
			Version:       1,
			Topics:        []kmsg.ShareFetchResponseTopic{{Partitions: []kmsg.ShareFetchResponseTopicPartition{{Records: make([]byte, smallFrame)}}}},
			NodeEndpoints: []kmsg.ShareFetchResponseNodeEndpoint{{NodeID: 2, Host: host, Port: 9092}},
		}
		for _, resp := range []kmsg.Response{fetch, share} {
			frame := kafkatest.ResponseFrame(resp, 7)
			cut := atRandom(uint64(hostLen), 3000)
			if hostLen%50 == 0 {
				cut = byByte
			}
			got := newScanners(proxyHost).exchange(t, resp, cut)
			decoded := resp.RequestKind().ResponseKind()
			if err := wire.DecodeResponse(got, decoded); err != nil || len(got) != len(frame) || !bytes.Equal(got[:smallFrame], frame[:smallFrame]) {
				t.Fatalf("host of %d: %d bytes became %d: %v", hostLen, len(frame), len(got), err)
			}
			var hosts []string
			eachAddress(decoded, func(v reflect.Value) { hosts = append(hosts, v.FieldByName("Host").String()) })
			fits := hostLen == len(proxyHost) || hostLen >= len(proxyHost)+3
			if fits != slices.Equal(hosts, []string{proxyHost}) || !fits && len(hosts) > 0 {
				t.Errorf("host of %d: the client is told %q", hostLen, hosts)
			}
			if resp == kmsg.Response(fetch) && !bytes.Contains(got, []byte("kept")) {
				t.Errorf("host of %d: another tag was lost", hostLen)
			}
		}
	}
}

func TestBigFramesAreNotHeld(t *testing.T) {
	metadata := &kmsg.MetadataResponse{Version: 12, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "kafka", Port: 9092}}}
	metadata.Topics = []kmsg.MetadataResponseTopic{{Partitions: make([]kmsg.MetadataResponseTopicPartition, 100_000)}}
	for _, resp := range []kmsg.Response{metadata, bigFetch(1<<20, "kafka")} {
		w := newScanners("proxy")
		w.requests.scan(requestFor(resp, 7))
		for piece := range slices.Chunk(kafkatest.ResponseFrame(resp, 7), 64<<10) {
			if out, err := w.responses.rewrite(piece); err != nil || len(out) != len(piece) {
				t.Fatalf("%T: %d bytes in, %d out: %v", resp, len(piece), len(out), err)
			}
			w.responses.release()
		}
	}
}

func TestUnparsableResponsesPassWithAWarning(t *testing.T) {
	good := &kmsg.MetadataResponse{Version: 12, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "kafka", Port: 9092}}}
	goodFrame := kafkatest.ResponseFrame(good, 2)
	toProxy(good, "proxy")
	cutShort := func(resp kmsg.Response, keep int) []byte {
		return kafkatest.Frame(kafkatest.ResponseFrame(resp, 1)[4:keep])
	}
	newer := &kmsg.MetadataResponse{Version: 14, Brokers: good.Brokers}
	big := bigFetch(smallFrame, "kafka")
	for i, c := range []struct {
		resp  kmsg.Response
		frame []byte
	}{
		{good, cutShort(good, 20)},
		{newer, kafkatest.ResponseFrame(newer, 1)},
		{bigFetch(10, ""), cutShort(bigFetch(10, ""), 60)},
		{big, cutShort(big, smallFrame+500)},
		{big, cutShort(big, len(kafkatest.ResponseFrame(big, 1))-3)},
	} {
		for name, next := range cutters() {
			w := newScanners("proxy")
			got := w.run(t, slices.Concat(requestFor(c.resp, 1), requestFor(good, 2)), slices.Concat(c.frame, goodFrame), next)
			if !bytes.Equal(got, slices.Concat(c.frame, kafkatest.ResponseFrame(good, 2))) || w.logs.FilterMessageSnippet("forwarded unchanged").Len() != 1 {
				t.Errorf("case %d, %s: wrong bytes, or logs %v", i, name, w.logs.All())
			}
		}
	}
}

func TestNewerVersionsAreLowered(t *testing.T) {
	for version := range int16(6) {
		offer := func(fetch int16) kmsg.Response {
			return &kmsg.ApiVersionsResponse{Version: version, FinalizedFeaturesEpoch: 9, ApiKeys: []kmsg.ApiVersionsResponseApiKey{
				{ApiKey: 1, MinVersion: 4, MaxVersion: fetch}, {ApiKey: 2, MaxVersion: 99}, {ApiKey: 3, MaxVersion: 9}, {ApiKey: 10000, MaxVersion: 3},
			}}
		}
		w := newScanners("proxy")
		if got := w.exchange(t, offer(25), byByte); !bytes.Equal(got, kafkatest.ResponseFrame(offer(18), 7)) {
			t.Errorf("v%d: got %x", version, got)
		}
		if w.logs.FilterMessageSnippet("Fetch up to v25; clients are told v18").Len() != 1 {
			t.Errorf("v%d: logs %v", version, w.logs.All())
		}
	}
	refusal := kafkatest.ResponseFrame(&kmsg.ApiVersionsResponse{ErrorCode: 35, ApiKeys: []kmsg.ApiVersionsResponseApiKey{{ApiKey: 18, MaxVersion: 3}}}, 7)
	w := newScanners("proxy")
	if got := w.run(t, requestFor(&kmsg.ApiVersionsResponse{Version: 5}, 7), refusal, whole); !bytes.Equal(got, refusal) || w.logs.Len() > 0 {
		t.Errorf("error 35 became %x; logs %v", got, w.logs.All())
	}
}

func TestPairingSurvivesTokensAndUnansweredProduces(t *testing.T) {
	metadata := &kmsg.MetadataResponse{Version: 1, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "kafka", Port: 9092}}}
	answer := kafkatest.ResponseFrame(metadata, 0)
	toProxy(metadata, "proxy")
	for name, next := range cutters() {
		w := newScanners("proxy")
		for _, round := range [][2]string{{"\x00a\x00password", ""}, {"n,,n=alice,r=nonce", "r=nonce,s=salt,i=4096"}, {"", "ok"}} {
			token := kafkatest.Frame([]byte(round[1]))
			if got := w.run(t, kafkatest.Frame([]byte(round[0])), token, next); !bytes.Equal(got, token) {
				t.Errorf("%s: the token %q became %q", name, token, got)
			}
		}
		var requests []byte
		for version := range int16(14) {
			for range skipAhead {
				req := &kmsg.ProduceRequest{Version: version, TransactionID: kmsg.StringPtr(strings.Repeat("t", 700))}
				requests = append(requests, kafkatest.RequestFrame(req, 0, "fire-and-forget")...)
			}
		}
		if got := w.run(t, append(requests, requestFor(metadata, 0)...), answer, next); !bytes.Equal(got, kafkatest.ResponseFrame(metadata, 0)) {
			t.Errorf("%s: Metadata became %q", name, got)
		}
	}
}

func TestABrokerWithoutAPortEndsTheConnection(t *testing.T) {
	w := newScanners("proxy")
	w.responses.rewriter.route = func(int32, string, int32) (uint16, error) { return 0, errors.New("no port") }
	resp := bigFetch(1, "kafka")
	w.requests.scan(requestFor(resp, 7))
	if out, err := w.responses.rewrite(kafkatest.ResponseFrame(resp, 7)); len(out) > 0 || fmt.Sprint(err) != "no port" {
		t.Errorf("got %q, %v", out, err)
	}
}

// Whatever comes, the output stays framed as the input was: the marker frame at
// the end comes out whole, at a frame's start.
func FuzzRewrite(f *testing.F) {
	for _, resp := range kafkatest.EveryExchange(2) {
		if rewrittenAPI(awaited{key: resp.Key(), version: resp.GetVersion()}) != nil {
			f.Add(resp.Key(), resp.GetVersion(), kafkatest.ResponseFrame(resp, 7)[8:], uint16(resp.GetVersion())*9, false)
			f.Add(resp.Key(), resp.GetVersion(), kafkatest.ResponseFrame(resp, 7)[8:], uint16(300), true)
		}
	}
	f.Fuzz(func(t *testing.T, key, version int16, body []byte, piece uint16, large bool) {
		if large {
			body = append(slices.Clone(body), make([]byte, smallFrame)...)
		}
		w := newScanners("proxy")
		w.requests.scan(body)
		w.pending.queue, w.pending.first = []awaited{{7, key, version}}, 0
		marker := kafkatest.Frame([]byte("marker"))
		in := slices.Concat(kafkatest.Frame(append([]byte{0, 0, 0, 7}, body...)), marker)
		out := w.run(t, nil, in, atRandom(1, 1+int(piece)))
		if rest := out[min(len(out), 4+wire.Size(out)):]; !bytes.Equal(rest, marker) {
			t.Errorf("after the first frame comes %q", rest)
		}
	})
}

func TestAResponseThatWasOvertakenIsStillRewritten(t *testing.T) {
	beat := &kmsg.HeartbeatResponse{}
	for name, next := range cutters() {
		listed := &kmsg.MetadataResponse{Version: 4, Brokers: []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "kafka.internal", Port: 9092}}}
		requests := slices.Concat(requestFor(listed, 1), requestFor(beat, 2))
		responses := slices.Concat(kafkatest.ResponseFrame(beat, 2), kafkatest.ResponseFrame(listed, 1))
		toProxy(listed, "proxy")
		want := slices.Concat(kafkatest.ResponseFrame(beat, 2), kafkatest.ResponseFrame(listed, 1))
		if got := newScanners("proxy").run(t, requests, responses, next); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/internal/text"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const broker = "10.0.0.1:9092"

func write(c *kafkatest.Conversation, code int16) {
	c.Exchange(
		&kmsg.ProduceRequest{Version: 9, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: make([]byte, 1500)}}}}},
		&kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Topic: "orders", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code}}}}})
}

func TestLossySourceShedsRoutineExchangesFirst(t *testing.T) {
	const sent = 20_000
	stalled := make(chan struct{})
	counts := map[event.Kind]int{}
	var reason string
	p := New(event.Func(func(e *event.Event) {
		<-stalled
		counts[e.Kind]++
		if e.Kind == event.Gap {
			reason = e.Reason
		}
	}), Options{FactsOnly: true})
	p.Start(Drops)
	c := kafkatest.NewScene(p.Sink(nil)).Dial("app", broker)
	for range sent {
		write(c, 0)
	}
	write(c, 6)
	close(stalled)
	p.Close()
	dropped := sent + 1 - counts[event.Exchange]
	if dropped == 0 || counts[event.LeaderError] != 1 || reason != text.Counted(dropped, "exchange")+" dropped" {
		t.Errorf("%v, and a gap that says %q", counts, reason)
	}
}

func TestPanicCostsOneConnection(t *testing.T) {
	var got []string
	p := New(event.Func(func(e *event.Event) {
		if e.Kind == event.Exchange && e.ClientID == "poison" {
			panic("boom")
		}
		if e.Kind == event.Exchange || e.Kind == event.Undecoded {
			got = append(got, e.ClientID+" "+string(e.Kind))
		}
	}), Options{})
	p.Start(Waits)
	s := kafkatest.NewScene(p.Sink(nil))
	bad, good := s.Dial("poison", broker), s.Dial("app", broker)
	for range 2 {
		write(bad, 0)
		write(good, 0)
	}
	p.Close()
	if text := strings.Join(got, ", "); text != "poison undecoded, app exchange, app exchange" {
		t.Error(text)
	}
}

// steadyFrames writes and reads a small batch and a large one, further on in each round.
func steadyFrames(round int) (frames [][2][]byte) {
	for i, size := range []int{100, 10_000} {
		offset := int64(2*round + i)
		records, id := kafkatest.Batch(offset, make([]byte, size)), [16]byte{1}
		frames = append(frames, [2][]byte{
			kafkatest.RequestFrame(&kmsg.ProduceRequest{Version: 9, Acks: -1, Topics: []kmsg.ProduceRequestTopic{{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}}}}, 1, "app"),
			kafkatest.ResponseFrame(&kmsg.ProduceResponse{Version: 9, Topics: []kmsg.ProduceResponseTopic{{Topic: "orders", Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()}}}}, 1),
		})
		request, answer := kmsg.NewFetchRequest(), kmsg.NewFetchResponseTopicPartition()
		request.Version, request.Topics = 17, []kmsg.FetchRequestTopic{{TopicID: id, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}}
		request.Topics[0].Partitions[0].FetchOffset = offset
		answer.RecordBatches, answer.HighWatermark = records, offset+1
		frames = append(frames, [2][]byte{
			kafkatest.RequestFrame(&request, 2, "app"),
			kafkatest.ResponseFrame(&kmsg.FetchResponse{Version: 17, Topics: []kmsg.FetchResponseTopic{{TopicID: id, Partitions: []kmsg.FetchResponseTopicPartition{answer}}}}, 2),
		})
	}
	return frames
}

func TestSteadyTrafficDoesNotAllocate(t *testing.T) {
	if kafkatest.RaceDetector {
		t.Skip("under the race detector sync.Pool drops items on purpose")
	}
	const runs = 500
	var rounds [][][2][]byte
	for round := range runs + 1 {
		rounds = append(rounds, steadyFrames(round))
	}
	var records int64
	drained := make(chan struct{})
	p := New(event.Func(func(e *event.Event) {
		records += e.Records.Value
		if records > 0 && records%int64(len(rounds[0])) == 0 && e.Kind == event.Exchange {
			drained <- struct{}{}
		}
	}), Options{})
	p.Start(Waits)
	defer p.Close()
	s := kafkatest.NewScene(p.Sink(nil))
	c := s.Dial("app", broker)
	next := 0
	round := func() {
		s.Wait(time.Second)
		next++
		for _, pair := range rounds[next-1] {
			c.Data(stream.Dialer, pair[0], s.Mark())
			c.Data(stream.Listener, pair[1], s.Mark())
		}
		p.Flush()
		<-drained
	}
	if allocations := testing.AllocsPerRun(runs, round); allocations > 0 {
		t.Errorf("%v allocations a round", allocations)
	}
}

//go:build integration

package fault

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/lab"
	"kafkatap/proxy"
)

// outcome is what testdata/Faults.java prints of a scene.
type outcome struct {
	Scene                      string
	Errors                     []string
	Retries, Latency, Throttle int
	Read                       []int
}

func numbers(from, to int) (all []int) {
	for n := from; n < to; n++ {
		all = append(all, n)
	}
	return all
}

func TestFaultsWithTheJavaClient(t *testing.T) {
	once := numbers(0, 20)
	seen := &tally{notes: map[string]int{}, produceVersions: map[string]int16{}}
	retried := func(o outcome) bool { return o.Retries > 0 }
	scenes := map[string]struct {
		spec string
		read []int
		also func(outcome) bool
	}{
		"drop-idempotent":  {"drop-response,api=Produce,after=3,count=1", once, retried},
		"drop-plain":       {"drop-response,api=Produce,after=3,count=1", slices.Insert(numbers(0, 20), 3, 3), retried},
		"disconnect-plain": {"disconnect,api=Produce,after=3,count=1", once, retried},
		"leader-first":     {"error=NOT_LEADER_OR_FOLLOWER,api=Produce,topic=leader-first,count=1", once, retried},
		"leader-later":     {"error=NOT_LEADER_OR_FOLLOWER,api=Produce,after=5,count=3", once, retried},
		"leader-fetch":     {"error=NOT_LEADER_OR_FOLLOWER,api=Fetch,topic=leader-fetch,partition=0,count=2", once, func(o outcome) bool { return o.Retries == 0 }},
		"invalid":          {"error=INVALID_RECORD,api=Produce,count=1", numbers(1, 20), func(o outcome) bool { return slices.Equal(o.Errors, []string{"InvalidRecordException"}) }},
		"delay":            {"delay=700ms,api=Produce,count=1", once, func(o outcome) bool { return o.Latency >= 700 }},
		"throttle":         {"throttle=300ms,api=Produce,count=1", once, func(o outcome) bool { return o.Throttle == 300 }},
		"release":          {"max-version=2.8", once, func(outcome) bool { return seen.produceVersions["release"] == 9 }},
		"version":          {"max-version=7,api=Produce", once, func(outcome) bool { return seen.produceVersions["version"] == 7 }},
	}
	faults := New()
	for name, scene := range scenes {
		must(faults.Add(scene.spec + ",client-id=" + name))
	}

	cluster := lab.New(t, lab.Options{Brokers: 1})
	p := must(proxy.Listen(proxy.Config{Listen: "127.0.0.1:0", Bootstrap: cluster.Addrs(lab.Plaintext), Hooks: []proxy.Hook{faults.Hook}, Sink: seen}))
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	var serving sync.WaitGroup
	serving.Go(func() { p.Serve(ctx) })
	out, err := cluster.RunTool(ctx, "testdata/Faults.java", slices.AppendSeq([]string{p.Addr().String(), cluster.Bootstrap(lab.Plaintext)}, maps.Keys(scenes))...)
	stop()
	serving.Wait()
	if err != nil || strings.Count(out, "\n") != len(scenes) {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Log("\n" + out)
	for line := range strings.Lines(out) {
		var o outcome
		must(0, json.Unmarshal([]byte(line), &o))
		scene := scenes[o.Scene]
		if !slices.Equal(o.Read, scene.read) || !scene.also(o) || seen.notes[scene.spec+",client-id="+o.Scene] == 0 {
			t.Errorf("%s gave %+v", scene.spec, o)
		}
	}
}

// tally counts the notes of each fault, and keeps each client's Produce version.
type tally struct {
	mu              sync.Mutex
	notes           map[string]int
	produceVersions map[string]int16
}

func (t *tally) Open(stream.Info, stream.Mark) stream.Stream     { return t }
func (*tally) Tick(time.Time)                                    {}
func (*tally) Gap(stream.Side, int64, stream.Cause, stream.Mark) {}
func (*tally) Close(stream.End, stream.Mark)                     {}

func (t *tally) Note(note stream.Note, _ stream.Mark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notes[note.Fault.Spec]++
}

func (t *tally) Data(from stream.Side, data []byte, _ stream.Mark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if head, verdict := wire.PeekRequest(data); from == stream.Dialer && verdict == wire.IsRequest && head.Key == int16(kmsg.Produce) {
		t.produceVersions[string(head.ClientID)] = head.Version
	}
}

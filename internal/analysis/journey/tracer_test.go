package journey

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/event"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(millis int) time.Time { return start.Add(time.Duration(millis) * time.Millisecond) }

// script makes events in the order in which track gives them. Times are in milliseconds.
type script struct {
	event.Consumer
	requests int32
}

func (s *script) exchange(api, client string, conn uint64, millis int) *event.Event {
	s.requests++
	e := &event.Event{Time: at(millis), Kind: event.Exchange}
	e.Origin = event.Origin{Conn: conn, Client: "10.0.0.1:4000", ClientID: client}
	e.Call = event.Call{API: api, CorrelationID: event.Some(s.requests)}
	e.Outcome = event.OutcomeAnswered
	return e
}

func recordIn(x *event.Event, value string, offset int64) *event.Event {
	e := *x
	e.Kind = event.Record
	e.Topic = "orders"
	e.Partition = event.Some[int32](0)
	e.Offset = event.Natural(offset)
	e.Value = event.Some(value)
	e.Timestamp = event.Some[int64](1)
	return &e
}

// write is answered after 10 ms at offset, or with result: an error, or an outcome.
func (s *script) write(conn uint64, sent int, offset int64, result string, values ...string) {
	x := s.exchange("Produce", "writer", conn, sent+10)
	if strings.ToLower(result) == result && result != "" {
		x.Outcome = event.Outcome(result)
		result = ""
	}
	s.Event(x)
	for _, value := range values {
		e := recordIn(x, value, offset)
		e.Time = at(sent)
		e.Direction = event.DirectionProduce
		e.Error = result
		s.Event(e)
		if offset >= 0 {
			offset++
		}
	}
}

func (s *script) fetch(millis int, offset int64, values ...string) {
	x := s.exchange("Fetch", "reader", 9, millis)
	s.Event(x)
	for i, value := range values {
		s.Event(recordIn(x, value, offset+int64(i)))
	}
}

func (s *script) heartbeat(group string, topics ...string) {
	e := s.exchange("ConsumerGroupHeartbeat", "reader", 8, 0)
	e.Group = group
	e.Topics = topics
	s.Event(e)
}

func (s *script) commit(api string, millis int, offset int64) {
	e := recordIn(s.exchange(api, "reader", 8, millis), "", offset)
	e.Kind = event.OffsetCommit
	e.Group = "g"
	e.TransactionalID = "tx"
	s.Event(e)
}

func (s *script) endTransaction(millis int, result event.Result) {
	e := s.exchange("EndTxn", "reader", 8, millis)
	e.Kind = event.Transaction
	e.TransactionalID = "tx"
	e.Result = result
	s.Event(e)
}

func outline(trace *event.Event) string {
	words := []string{trace.Value.Value + ":"}
	for _, step := range trace.Steps {
		word := string(step.Kind)
		if step.Offset.Known {
			word += fmt.Sprint("@", step.Offset.Value)
		}
		if step.Group != "" {
			word += "/" + step.Group
		}
		if step.Duplicate {
			word += "!"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestJourneys(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*script)
		want []string
	}{
		"a fetch overtakes the answer": {func(s *script) {
			s.fetch(5, 7, "a")
			s.write(1, 0, 7, "", "a")
		}, []string{"a: sent fetched@7 acknowledged@7"}},
		"a retry stores a duplicate, and the first request is given up last": {func(s *script) {
			s.fetch(5, 7, "a")
			s.write(2, 3000, 8, "", "a")
			s.fetch(3020, 8, "a")
			s.write(1, 0, -1, "unanswered", "a")
		}, []string{"a: sent unanswered fetched@7 resent acknowledged@8! fetched@8!"}},
		"a timed-out write was stored": {func(s *script) {
			s.write(1, 0, -1, "REQUEST_TIMED_OUT", "a")
			s.write(1, 100, 8, "", "a")
			s.fetch(200, 7, "a", "a")
		}, []string{"a: sent refused resent acknowledged@8! fetched@7 fetched@8!"}},
		"a refused write was not": {func(s *script) {
			s.write(1, 0, -1, "MESSAGE_TOO_LARGE", "a")
			s.fetch(200, 7, "a")
		}, []string{"a: sent refused", "a: fetched@7"}},
		"the answer came too late for the producer": {func(s *script) {
			s.write(1, 0, 7, "", "a")
			s.write(2, 3000, 8, "", "a")
		}, []string{"a: sent acknowledged@7 resent acknowledged@8!"}},
		"twins are no duplicates": {func(s *script) {
			s.write(1, 0, -1, "NOT_ENOUGH_REPLICAS", "a", "a")
			s.write(1, 100, 7, "", "a", "a")
			s.write(1, 101, 9, "", "a")
		}, []string{"a: sent refused resent acknowledged@7", "a: sent refused resent acknowledged@8", "a: sent acknowledged@9"}},
		"twins with acks=0": {func(s *script) {
			s.write(1, 0, -1, "no_response_expected", "a", "a")
			s.fetch(20, 7, "a", "a")
		}, []string{"a: sent fetched@7", "a: sent fetched@8"}},
		"the log is truncated": {func(s *script) {
			s.write(1, 0, 7, "", "a")
			s.fetch(50, 7, "b")
		}, []string{"a: sent acknowledged@7 overwritten@7", "b: fetched@7"}},
		"the group shows itself late": {func(s *script) {
			s.fetch(5, 7, "a", "b")
			s.heartbeat("g")
			s.commit("OffsetCommit", 10, 8)
			s.commit("OffsetCommit", 20, 8)
			s.fetch(30, 8, "b")
		}, []string{"a: fetched@7/g committed@7/g", "b: fetched@8/g refetched@8/g"}},
		"one client id is in two groups": {func(s *script) {
			s.heartbeat("g", "orders")
			s.heartbeat("h", "refunds")
			s.fetch(5, 7, "a")
			s.heartbeat("i", "orders")
			s.fetch(6, 8, "b")
		}, []string{"a: fetched@7/g", "b: fetched@8"}},
		"an offset that a group is told is no commit": {func(s *script) {
			s.fetch(5, 7, "a", "b")
			s.commit("OffsetFetch", 10, 8)
			s.commit("OffsetCommit", 20, 9)
		}, []string{"a: fetched@7", "b: fetched@8 committed@8/g"}},
		"a commit waits for its transaction": {func(s *script) {
			s.fetch(5, 7, "a", "b")
			s.commit("TxnOffsetCommit", 10, 9)
			s.endTransaction(20, event.ResultAbort)
			s.commit("TxnOffsetCommit", 30, 8)
			s.endTransaction(40, event.ResultCommit)
		}, []string{"a: fetched@7 committed@7/g", "b: fetched@8"}},
		"only a marker tells of the abort": {func(s *script) {
			e := recordIn(s.exchange("Fetch", "reader", 9, 5), "a", 7)
			e.Transactional = true
			s.Event(e)
			e.Offset.Value++
			e.Control = event.ControlAbort
			s.Event(e)
		}, []string{"a: fetched@7 transaction_aborted@8"}},
	} {
		var got []string
		tracer := NewTracer(func(*event.Event) bool { return true }, func(e *event.Event) { got = append(got, outline(e)) })
		c.play(&script{Consumer: tracer})
		tracer.End()
		if !slices.Equal(got, c.want) || tracer.matched.bytes+tracer.unmatched.bytes != 0 {
			t.Errorf("%s:\n got %q\nwant %q, with %d bytes left", name, got, c.want, tracer.matched.bytes+tracer.unmatched.bytes)
		}
	}
}

func TestTracerBoundsItsMemoryAndSaysSo(t *testing.T) {
	const records = 3000
	traces := 0
	tracer := NewTracer(func(e *event.Event) bool { return e.Offset.Value%2 == 0 }, func(*event.Event) { traces++ })
	tracer.matched.limit = 100_000
	tracer.unmatched.limit = 100_000
	s := script{Consumer: tracer}
	for i := range records {
		s.write(1, i, int64(i), "", fmt.Sprint(i))
	}
	p := tracer.partitions.partition("", "orders", "", 0)
	if held := len(p.byOffset) + len(p.byStamp) + len(p.byContent) + len(tracer.unmatched.journeys); held > 1000 {
		t.Errorf("%d entries are held", held)
	}
	tracer.End()
	if notes := tracer.Notes(); traces != records/2 || len(notes) != 1 || !strings.Contains(notes[0], "ended before the input did") {
		t.Errorf("%d traces, and the notes %q", traces, notes)
	}
}

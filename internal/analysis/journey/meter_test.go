package journey

import (
	"slices"
	"testing"
	"time"

	"kafkatap/decode/event"
)

// produceOf is answered 10 ms after it was sent.
func produceOf(sent int, offset, records int64) *event.Event {
	e := new(script).exchange("Produce", "writer", 1, sent+10)
	e.LatencyMillis = event.Some(10.0)
	e.Partitions = []event.PartitionData{{Topic: "orders", Records: records, Offset: event.Natural(offset), Timestamp: event.Some(int64(1))}}
	return e
}

func fetchOf(millis int, offset, records int64) *event.Event {
	e := new(script).exchange("Fetch", "reader", 2, millis)
	e.Partitions = []event.PartitionData{{Topic: "orders", TopicID: "id", Records: records, Offset: event.Some(offset), LastOffset: event.Some(offset + records - 1)}}
	return e
}

func TestMeter(t *testing.T) {
	recreated := fetchOf(50, 0, 1)
	recreated.Partitions[0].TopicID = "other"
	for name, c := range map[string]struct {
		events []*event.Event
		// want has the milliseconds of each record.
		want []int64
	}{
		"a part of a batch":     {[]*event.Event{produceOf(0, 0, 3), produceOf(20, 3, 1), fetchOf(50, 1, 3)}, []int64{50, 50, 30}},
		"before the answer":     {[]*event.Event{fetchOf(5, 0, 2), produceOf(0, 0, 2)}, []int64{5, 5}},
		"answers out of order":  {[]*event.Event{produceOf(1, 1, 1), fetchOf(5, 0, 2), produceOf(0, 0, 1)}, []int64{4, 5}},
		"fetched again":         {[]*event.Event{produceOf(0, 0, 1), fetchOf(50, 0, 1), fetchOf(90, 0, 1)}, []int64{50}},
		"from the first send":   {[]*event.Event{produceOf(0, -1, 1), produceOf(100, 0, 1), fetchOf(150, 0, 1)}, []int64{150}},
		"acknowledged twice":    {[]*event.Event{produceOf(0, 0, 1), fetchOf(50, 0, 1), produceOf(40, 0, 1)}, []int64{50}},
		"the write is not seen": {[]*event.Event{produceOf(0, 5, 1), fetchOf(50, 0, 5)}, nil},
		"another topic id":      {[]*event.Event{fetchOf(0, 9, 1), produceOf(0, 0, 1), recreated}, nil},
	} {
		var got []int64
		meter := NewMeter(func(d Delivery) {
			got = append(got, slices.Repeat([]int64{d.Latency.Milliseconds()}, int(d.Records))...)
		})
		for _, e := range c.events {
			meter.Event(e)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestMeterKeepsUpWithAReaderFarBehind(t *testing.T) {
	const writes = 100_000
	var last Delivery
	meter := NewMeter(func(d Delivery) { last = d })
	for i := range writes {
		meter.Event(produceOf(10*i, int64(i), 1))
	}
	for i := 0; i < writes; i += 997 {
		last = Delivery{}
		meter.Event(fetchOf(10*writes, int64(i), 1))
		want := time.Duration(10*(writes-i)) * time.Millisecond
		if last.Records != 1 || (last.Latency-want).Abs() > want/25 {
			t.Errorf("offset %d: %+v, want %v", i, last, want)
		}
	}
	if kept := len(meter.partitions.partition("", "orders", "", 0).writes.writes); kept > mostWrites {
		t.Errorf("%d writes are kept", kept)
	}
}

func TestSteadyTrafficAllocatesNothing(t *testing.T) {
	meter := NewMeter(func(Delivery) {})
	produce := produceOf(0, 0, 1)
	fetch := fetchOf(20, 0, 1)
	rounds := func() {
		for range 3 * mostWrites {
			meter.Event(produce)
			meter.Event(fetch)
			produce.Time = produce.Time.Add(time.Millisecond)
			produce.Partitions[0].Offset.Value++
			fetch.Partitions[0].Offset.Value++
			fetch.Partitions[0].LastOffset.Value++
		}
	}
	if allocations := testing.AllocsPerRun(1, rounds); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

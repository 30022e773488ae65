package printer

import "kafkatap/decode/event"

const (
	// parcelEvents makes the hand-over cheap, and keeps a parcel in a processor's cache.
	parcelEvents = 48
	parcels      = 3
)

// encoding is a goroutine that encodes copies of events, in order. When every
// exchange is printed, that is a third of all the work.
type encoding struct {
	filling     *parcel
	full, empty chan *parcel
	done        chan struct{}
}

type parcel struct {
	events []event.Event
	// flush asks for the output to be written after them.
	flush bool
}

func startEncoding(encode func(*event.Event), flush func()) *encoding {
	c := &encoding{full: make(chan *parcel, parcels), empty: make(chan *parcel, parcels), done: make(chan struct{})}
	for range parcels {
		c.empty <- &parcel{events: make([]event.Event, 0, parcelEvents)}
	}
	c.filling = <-c.empty
	go c.run(encode, flush)
	return c
}

func (c *encoding) run(encode func(*event.Event), flush func()) {
	defer close(c.done)
	for p := range c.full {
		for i := range p.events {
			encode(&p.events[i])
		}
		if p.flush {
			flush()
		}
		p.events = p.events[:0]
		c.empty <- p
	}
}

// isCheapToCopy is false for an event with a body or a record, which a copy would render twice.
func isCheapToCopy(e *event.Event) bool {
	return e.Request.View == nil && e.Response.View == nil && e.Kind != event.Record && e.RequestHex == "" && e.ResponseHex == ""
}

func (c *encoding) add(e *event.Event) {
	c.filling.events = append(c.filling.events, *e.Clone())
	if len(c.filling.events) == parcelEvents {
		c.handOver(false)
	}
}

func (c *encoding) handOver(flush bool) {
	c.filling.flush = flush
	c.full <- c.filling
	c.filling = <-c.empty
}

// finish waits until every event has been encoded.
func (c *encoding) finish() {
	c.handOver(false)
	close(c.full)
	<-c.done
}

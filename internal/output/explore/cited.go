package explore

import (
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"

	"kafkatap/decode/event"
	"kafkatap/internal/output/explore/store"
	"kafkatap/internal/output/report"
)

// These keep a saved page small enough to send.
const (
	maxCitedPackets = 1000
	maxCitedBytes   = 4 << 20
)

var citedLimits = detailLimits{values: 1000, bytes: 8 << 10, consequences: 20}

// citation is a packet that a finding gives as evidence.
type citation struct {
	file   string
	packet uint64
}

// citedEvent is what a saved page shows for a citation.
type citedEvent struct {
	File   string          `json:"file,omitzero"`
	Packet uint64          `json:"packet"`
	Detail json.RawMessage `json:"detail"`
}

// Citer is the event.Consumer that keeps exchanges for a saved page. It must
// keep them all, since findings come later. It must be closed.
type Citer struct {
	recorder
	// err is why it has no store.
	err error
}

// NewCiter never fails: without temporary files, the page says what it lacks.
func NewCiter() *Citer {
	events, err := store.New(store.Options{})
	return &Citer{recorder: recorder{store: events}, err: err}
}

// Event implements event.Consumer.
func (x *Citer) Event(e *event.Event) {
	frames := x.see(e)
	if x.err == nil && e.Packet != 0 {
		x.store.Add(e, frames)
	}
}

// Close removes the temporary files.
func (x *Citer) Close() {
	if x.err == nil {
		x.store.Close()
	}
}

// WriteHTML writes a report as one page, with the exchanges that its findings cite.
func (x *Citer) WriteHTML(w io.Writer, r *report.Report) error {
	cited, err := x.cited(citationsOf(r))
	if err != nil {
		r.Summary.Notes = append(r.Summary.Notes, "Some cited exchanges are missing: "+err.Error()+".")
	}
	encoded, err := json.Marshal(cited)
	if err != nil {
		return err
	}
	return r.WriteHTMLCiting(w, encoded)
}

// citationsOf gives every finding's first packet before any finding's second,
// since not all may fit.
func citationsOf(r *report.Report) (all []citation) {
	seen := map[citation]bool{}
	for round, more := 0, true; more; round++ {
		more = false
		for _, f := range r.Findings {
			if round >= len(f.Evidence) {
				continue
			}
			more = true
			if c := (citation{f.File, f.Evidence[round]}); !seen[c] && len(all) < maxCitedPackets {
				seen[c] = true
				all = append(all, c)
			}
		}
	}
	return all
}

func (x *Citer) cited(citations []citation) ([]citedEvent, error) {
	cited := []citedEvent{}
	if len(citations) == 0 {
		return cited, nil
	}
	if x.err != nil {
		return cited, x.err
	}
	ids, err := x.findCited(citations)
	if err != nil {
		return cited, err
	}
	reader := x.newReader()
	room := maxCitedBytes
	for _, c := range citations {
		if ids[c] == 0 || room <= 0 {
			continue
		}
		d, err := detailOf(reader, ids[c], citedLimits)
		if err != nil {
			return cited, err
		}
		encoded, err := json.Marshal(d)
		if err != nil {
			return cited, err
		}
		room -= len(encoded)
		cited = append(cited, citedEvent{c.file, c.packet, encoded})
	}
	return cited, x.store.Extent().Err
}

// findCited returns the id of the most telling event in each packet.
func (x *Citer) findCited(citations []citation) (map[citation]int64, error) {
	var numbers []string
	for _, c := range citations {
		numbers = append(numbers, strconv.FormatUint(c.packet, 10))
	}
	list := "[" + strings.Join(numbers, ",") + "]"
	query, err := x.store.NewQuery("packet in "+list+" || request_packet in "+list, store.Always)
	if err == nil {
		_, err = query.Search(math.MaxInt64)
	}
	if err != nil {
		return nil, err
	}
	ids := map[citation]int64{}
	ranks := map[citation]int{}
	reader := x.newReader()
	for id := range query.From(0) {
		e, err := reader.Event(id)
		if err != nil {
			return nil, err
		}
		for _, c := range []citation{{e.File, e.Packet}, {e.File, e.RequestPacket}} {
			if rank := rankOf(e); rank > ranks[c] {
				ranks[c] = rank
				ids[c] = id
			}
		}
	}
	return ids, nil
}

// rankOf says how well an event stands for its packet, which may hold several.
func rankOf(e *event.Event) int {
	switch {
	case e.Kind == event.Finding, e.Kind == event.Impact, e.Kind == event.Record:
		return 0
	case e.Kind == event.Exchange && (len(e.Errors) > 0 || e.Outcome == event.OutcomeUnanswered):
		return 4
	case e.Kind == event.Exchange, e.Kind == event.ZooKeeperExchange:
		return 3
	case e.Level > event.Debug:
		return 2
	}
	return 1
}

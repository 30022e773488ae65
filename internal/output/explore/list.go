package explore

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"kafkatap/decode/event"
	"kafkatap/internal/output/explore/store"
	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

// maxRows is more than a screen holds.
const maxRows = 500

// listing is a part of a selection.
type listing struct {
	progress
	// Start is the position of the first row among the matches.
	Start int   `json:"start"`
	Rows  []row `json:"rows"`
	// Timeline is left out unless it is asked for.
	Timeline *report.Timeline `json:"timeline,omitzero"`
	Command  string           `json:"command"`
	// Note tells of the events that the filter failed on.
	Note string `json:"note,omitzero"`
}

// row is an event without its long lists.
type row struct {
	ID    int64           `json:"id"`
	Event json.RawMessage `json:"event"`
}

func rowOf(id int64, e *event.Event) (row, error) {
	const mostTopics = 4
	brief := event.Event{Time: e.Time, Level: e.Level, Kind: e.Kind, Msg: e.Message(), Origin: e.Origin, Call: e.Call, Subject: e.Subject}
	brief.Error = e.Error
	brief.Routine = e.Routine
	brief.ZooKeeper = event.ZooKeeper{Server: e.Server, Owner: e.Owner, Op: e.Op, Path: e.Path, Xid: e.Xid, Trigger: e.Trigger}
	brief.Traffic = event.Traffic{
		Outcome: e.Outcome, LatencyMillis: e.LatencyMillis, RequestBytes: e.RequestBytes, ResponseBytes: e.ResponseBytes,
		Records: e.Records, Errors: e.Errors, Topics: e.Topics[:min(len(e.Topics), mostTopics)],
	}
	encoded, err := new(event.Encoder).Append(nil, &brief)
	return row{id, encoded}, err
}

// list gives count rows. They begin at the position start, or lie around the
// event with the id around, or are the last ones.
func (s *Server) list(r *http.Request) (l listing, err error) {
	chosen, selectionErr := selectionOf(r)
	start, startErr := integer(r, "start", 0)
	count, countErr := integer(r, "count", 0)
	around, aroundErr := integer(r, "around", 0)
	if err := cmp.Or(selectionErr, startErr, countErr, aroundErr); err != nil {
		return l, err
	}
	wanted := int(min(count, maxRows))
	var ids []int64
	err = s.queries.search(chosen, func(query *store.Query, done bool) error {
		l = listing{progress: progressOf(query, done), Start: int(start), Rows: []row{}, Command: chosen.command(s.explorer)}
		if around > 0 {
			l.Start = query.Position(around) - wanted/2
		} else if r.Form.Has("last") {
			l.Start = l.Matches
		}
		l.Start = max(min(l.Start, l.Matches-wanted), 0)
		for id := range query.From(l.Start) {
			if len(ids) == wanted {
				break
			}
			ids = append(ids, id)
		}
		if r.Form.Has("timeline") {
			l.Timeline = new(query.Timeline())
		}
		if query.Failures > 0 {
			l.Note = fmt.Sprintf("The filter failed on %s, which it left out: %v", text.Counted(query.Failures, "event"), query.Failure())
		}
		return nil
	})
	if err == nil {
		l.Rows, err = s.rows(ids)
	}
	return l, err
}

func (s *Server) rows(ids []int64) ([]row, error) {
	rows := make([]row, len(ids))
	reader := s.explorer.newReader()
	for i, id := range ids {
		e, err := reader.Event(id)
		if errors.Is(err, store.ErrGone) {
			e = &event.Event{Kind: event.Gap, Msg: "This event has just left the window."}
		} else if err != nil {
			return nil, err
		}
		rows[i], err = rowOf(id, e)
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// download saves a selection as `read -V -o json` would print it.
func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	chosen, err := selectionOf(r)
	var query *store.Query
	if err == nil {
		query, err = chosen.newQuery(s.explorer.store)
	}
	for done := false; !done && err == nil; {
		done, err = query.Search(searchBudget)
		err = cmp.Or(err, r.Context().Err())
	}
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("Content-Disposition", `attachment; filename="events.json"`)
	if s.writeEvents(bufio.NewWriter(w), query) != nil {
		// The browser must not take a part for the whole.
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) writeEvents(out *bufio.Writer, query *store.Query) error {
	reader := s.explorer.newReader()
	var encoder event.Encoder
	var line []byte
	for id := range query.From(0) {
		e, err := reader.Event(id)
		if err != nil {
			return err
		}
		if _, err := reader.Exchange(); err != nil {
			return err
		}
		line, err = encoder.Append(line[:0], e)
		if err != nil {
			return err
		}
		if _, err := out.Write(append(text.SafeJSON(line), '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

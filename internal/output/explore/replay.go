package explore

import (
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/explore/store"
)

// replay sends stored events to a consumer again, a little for each request.
type replay struct {
	query    *store.Query
	reader   *store.Reader
	out      event.Consumer
	searched bool
	// sent counts the matches that out has had.
	sent int
}

// newReplay takes an expression that chooses the events, or "" for all.
func newReplay(x *Explorer, expression string, out event.Consumer) (*replay, error) {
	query, err := x.store.NewQuery(expression, store.Always)
	if err != nil {
		return nil, err
	}
	return &replay{query: query, reader: x.newReader(), out: out}, nil
}

// advance returns how much is done. At 1 it has ended the consumer.
func (r *replay) advance() (share float64, err error) {
	if !r.searched {
		r.searched, err = r.query.Search(searchBudget)
	}
	if !r.searched {
		return 0, err
	}
	began := time.Now()
	for id := range r.query.From(r.sent) {
		if time.Since(began) > searchBudget {
			matches, _, _ := r.query.Progress()
			return float64(r.sent) / float64(matches), nil
		}
		e, err := r.reader.Event(id)
		if err == nil {
			r.out.Event(e)
		} else if unlessGone(err) != nil {
			return 0, err
		}
		r.sent++
	}
	r.out.End()
	return 1, nil
}

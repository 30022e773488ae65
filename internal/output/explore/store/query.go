package store

import (
	"errors"
	"iter"
	"math/bits"
	"slices"
	"time"

	"kafkatap/internal/output/filter"
	"kafkatap/internal/output/report"
)

// Query is the events of a period for which an expression holds. It searches a
// little at a time, and takes in the events that are added later. Its result
// costs one bit for each event. It is not safe for concurrent use.
type Query struct {
	store     *Store
	period    Period
	candidate candidate
	condition condition
	results   []*result
	rows      []byte
	// Failures counts the events on which the expression could not be run.
	Failures int64
}

// result is what was found in one segment.
type result struct {
	*segment
	// searched of its total rows have been looked at.
	searched, total int
	matches         []uint64
	count           int
	timeline        report.Intervals
}

// NewQuery returns a Query that has not searched yet. An error is a mistake in
// the expression, which may be empty.
func (s *Store) NewQuery(expression string, period Period) (*Query, error) {
	q := &Query{store: s, period: period, condition: func(row) verdict { return yes }, rows: make([]byte, blockRows*rowBytes)}
	q.candidate.reader = s.NewReader()
	if expression == "" {
		return q, nil
	}
	term, err := filter.Split(expression)
	if err != nil {
		return nil, err
	}
	q.condition = q.candidate.compile(term)
	return q, nil
}

// Search goes on until it has seen every event, or for about as long as budget.
func (q *Query) Search(budget time.Duration) (done bool, err error) {
	// A query is kept between requests.
	defer q.candidate.reader.shrink()
	began := time.Now()
	views := q.store.views()
	q.results = slices.DeleteFunc(q.results, func(r *result) bool { return r.first < views[0].first })
	for i, v := range views {
		if i == len(q.results) {
			q.results = append(q.results, &result{segment: v.segment})
		}
		q.results[i].total = v.rows
	}
	for i, r := range q.results {
		for r.searched < r.total {
			err := q.searchBlock(r, views[i].periods[r.searched/blockRows])
			if errors.Is(err, ErrGone) {
				break
			}
			if err != nil {
				return false, err
			}
			if time.Since(began) > budget {
				return false, nil
			}
		}
	}
	return true, nil
}

// searchBlock goes to the end of a block, whose rows lie in the given period.
func (q *Query) searchBlock(r *result, period Period) error {
	first := r.searched
	end := min(r.total, first-first%blockRows+blockRows)
	r.matches = append(r.matches, make([]uint64, (end+63)/64-len(r.matches))...)
	r.searched = end
	if !q.period.overlaps(period) {
		return nil
	}
	rows := q.rows[:(end-first)*rowBytes]
	if err := r.readRows(rows, first); err != nil {
		return err
	}
	q.candidate.segment = r.segment
	q.candidate.readErr = nil
	for n := first; n < end && q.candidate.readErr == nil; n++ {
		entry := row(rows[:rowBytes])
		rows = rows[rowBytes:]
		if !q.period.holds(entry.time()) {
			continue
		}
		q.candidate.event = nil
		switch q.condition(entry) {
		case yes:
			r.matches[n/64] |= 1 << (n % 64)
			r.count++
			entry.addTo(&r.timeline)
		case failed:
			q.Failures++
		}
	}
	return q.candidate.readErr
}

// Failure is the first reason why the expression could not be run, or nil.
func (q *Query) Failure() error { return q.candidate.failure }

// Progress counts the matches so far, the events searched, and all events.
func (q *Query) Progress() (matches, searched, total int) {
	for _, r := range q.results {
		matches += r.count
		searched += r.searched
		total += r.total
	}
	return matches, searched, total
}

// Timeline sums up the matches so far.
func (q *Query) Timeline() report.Timeline {
	var all report.Intervals
	for _, r := range q.results {
		all.Merge(&r.timeline)
	}
	return all.Timeline()
}

// From yields the ids of the matches, after skipping some.
func (q *Query) From(skip int) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, r := range q.results {
			for i, word := range r.matches {
				if count := bits.OnesCount64(word); count <= skip {
					skip -= count
					continue
				}
				for ; word != 0; word &= word - 1 {
					if skip > 0 {
						skip--
					} else if !yield(r.first + int64(i*64+bits.TrailingZeros64(word))) {
						return
					}
				}
			}
		}
	}
}

// Position counts the matches before an id.
func (q *Query) Position(id int64) (position int) {
	for _, r := range q.results {
		for i, word := range r.matches {
			before := id - r.first - int64(i*64)
			if before <= 0 {
				return position
			}
			if before < 64 {
				word &= 1<<before - 1
			}
			position += bits.OnesCount64(word)
		}
	}
	return position
}

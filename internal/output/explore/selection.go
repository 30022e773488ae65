package explore

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"kafkatap/internal/output/explore/store"
	"kafkatap/internal/output/filter"
)

const (
	// searchBudget is how long one request searches. The page asks again for more.
	searchBudget = 50 * time.Millisecond
	// maxQueries are kept with their results.
	maxQueries = 8
)

// selection is the events that a view is about.
type selection struct {
	expression string
	period     store.Period
}

// selectionOf reads q, and from and to in Unix milliseconds.
func selectionOf(r *http.Request) (selection, error) {
	const missing, latest = -1, math.MaxInt64 / int64(time.Millisecond)
	from, fromErr := integer(r, "from", missing)
	to, toErr := integer(r, "to", missing)
	chosen := selection{expression: strings.TrimSpace(r.FormValue("q")), period: store.Always}
	if from != missing {
		chosen.period.First = min(from, latest) * int64(time.Millisecond)
	}
	if to != missing {
		chosen.period.Last = min(to, latest) * int64(time.Millisecond)
	}
	return chosen, cmp.Or(fromErr, toErr)
}

// isZoomed reports whether the period has both its ends.
func (s selection) isZoomed() bool {
	return s.period.First != store.Always.First && s.period.Last != store.Always.Last
}

func (s selection) newQuery(events *store.Store) (*store.Query, error) {
	query, err := events.NewQuery(s.expression, s.period)
	if err != nil {
		return nil, mistake{err}
	}
	return query, nil
}

func (s selection) filterOptions() filter.Options {
	at := func(nanos int64) filter.Moment { return func(time.Time) time.Time { return time.Unix(0, nanos) } }
	return filter.Options{Expression: s.expression, Since: at(s.period.First), Until: at(s.period.Last)}
}

func timeText(nanos int64) string { return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) }

// command is the command line that prints the selection.
func (s selection) command(x *Explorer) string {
	words := append(slices.Clone(x.options.Command), "-v")
	if s.expression != "" {
		words = append(words, "-Y", s.expression)
	}
	// A new run of live or proxy cannot go back in time.
	if s.period.First != store.Always.First && !x.isLive() {
		words = append(words, "--since", timeText(s.period.First))
	}
	if s.period.Last != store.Always.Last && !x.isLive() {
		words = append(words, "--until", timeText(s.period.Last))
	}
	words = append(words, x.options.Paths...)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// plainWord matches what a shell needs no quotes for.
var plainWord = regexp.MustCompile(`^[\w./:=,@+-]+$`)

// queries keeps the latest queries, so that scrolling does not search again.
type queries struct {
	store *store.Store

	mu sync.Mutex
	// recent has the last used at its end.
	recent []keptQuery
}

type keptQuery struct {
	selection
	query *store.Query
}

// search takes a selection's query further, and lends it to use.
func (q *queries) search(chosen selection, use func(query *store.Query, done bool) error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	query, err := q.find(chosen)
	if err != nil {
		return err
	}
	done, err := query.Search(searchBudget)
	if err != nil {
		return err
	}
	return use(query, done)
}

func (q *queries) find(chosen selection) (query *store.Query, err error) {
	if i := slices.IndexFunc(q.recent, func(kept keptQuery) bool { return kept.selection == chosen }); i >= 0 {
		query = q.recent[i].query
		q.recent = slices.Delete(q.recent, i, i+1)
	} else {
		query, err = chosen.newQuery(q.store)
	}
	if err != nil {
		return nil, err
	}
	if len(q.recent) == maxQueries {
		q.recent = slices.Delete(q.recent, 0, 1)
	}
	q.recent = append(q.recent, keptQuery{chosen, query})
	return query, nil
}

// progress is how far a search has come.
type progress struct {
	Done     bool `json:"done"`
	Matches  int  `json:"matches"`
	Searched int  `json:"searched"`
	Total    int  `json:"total"`
}

func progressOf(query *store.Query, done bool) progress {
	p := progress{Done: done}
	p.Matches, p.Searched, p.Total = query.Progress()
	return p
}

// unlessGone is nil for an event that left the window while it was being read.
func unlessGone(err error) error {
	if errors.Is(err, store.ErrGone) {
		return nil
	}
	return err
}

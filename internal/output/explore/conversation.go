package explore

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/output/explore/store"
)

// The limits of one conversation. What comes after them is left for a zoom.
const (
	maxConversationEvents = 100_000
	maxMarks              = 6000
	maxLanes              = 300
	// resolution is into how many parts a screen can cut the period.
	resolution = 600
)

// conversation is a selection's traffic by connection.
type conversation struct {
	progress
	Lanes []*lane `json:"lanes"`
	// CutAt is set if the events from then on are over a limit.
	CutAt time.Time `json:"cut_at,omitzero"`

	byConn map[laneKey]*lane
	// opened holds the starts of connections, which do not say whose they are.
	opened map[laneKey]mark
	// failed holds the requests that went wrong, until they are sent again.
	failed map[attempt]bool
	marks  int
	period store.Period
	// grain is the least time that can be told apart, in milliseconds.
	grain float64
}

type laneKey struct {
	tap, address string
	conn         uint64
}

// lane is one connection, or the failed attempts to connect to one address.
type lane struct {
	Conn     uint64           `json:"conn,omitzero"`
	Broker   string           `json:"broker"`
	BrokerID event.Opt[int32] `json:"broker_id,omitzero"`
	Marks    []mark           `json:"marks"`
}

// mark is an event, or a run of untroubled exchanges that would overlap on a screen.
type mark struct {
	ID   int64      `json:"id"`
	Kind event.Kind `json:"event"`
	API  string     `json:"api,omitzero"`
	// First and Last are in Unix milliseconds.
	First float64 `json:"first"`
	Last  float64 `json:"last"`
	Count int     `json:"count"`
	// State is ok, idle (a long poll that found nothing), error or unanswered.
	State string `json:"state"`
	// Retry is true for a request that repeats one that failed.
	Retry bool   `json:"retry,omitzero"`
	Msg   string `json:"msg"`
}

// attempt is what a request has in common with its retry.
type attempt struct {
	api, group, topic string
	partition         int32
	// batch tells a write from the next one to the same partition.
	batch event.Opt[int64]
}

func (s *Server) conversation(r *http.Request) (*conversation, error) {
	chosen, err := selectionOf(r)
	if err != nil {
		return nil, err
	}
	c := &conversation{Lanes: []*lane{}, byConn: map[laneKey]*lane{}, opened: map[laneKey]mark{}, failed: map[attempt]bool{}, period: chosen.period}
	var ids []int64
	err = s.queries.search(withLongWaits(chosen), func(query *store.Query, done bool) error {
		c.progress = progressOf(query, done)
		c.grain = lengthOf(chosen, query) / resolution
		for id := range query.From(0) {
			if !done || len(ids) > maxConversationEvents {
				break
			}
			ids = append(ids, id)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c, c.read(s.explorer.newReader(), ids)
}

// withLongWaits adds the requests that wait through a zoomed period, but whose
// time lies outside it. An exchange has the time of its response or, without
// one, that of its request. Then only its connection's close says when it ended.
func withLongWaits(chosen selection) selection {
	if !chosen.isZoomed() {
		return chosen
	}
	const longWait = time.Second
	from := timeText(chosen.period.First)
	soonAfter := time.Unix(0, chosen.period.Last).Add(longWait).UTC().Format(time.RFC3339Nano)
	answered := fmt.Sprintf(`ts >= %q && (ts <= %q || latency_ms >= %d)`, from, soonAfter, longWait.Milliseconds())
	unanswered := fmt.Sprintf(`ts < %q && (outcome == "unanswered" || event == "connection_close" && unanswered > 0)`, from)
	return selection{expression: fmt.Sprintf("(%s || %s) && (%s)", answered, unanswered, cmp.Or(chosen.expression, "true")), period: store.Always}
}

// lengthOf is the time on the screen, in milliseconds.
func lengthOf(chosen selection, query *store.Query) float64 {
	if chosen.isZoomed() {
		return millisOf(chosen.period.Last) - millisOf(chosen.period.First)
	}
	timeline := query.Timeline()
	return float64(timeline.IntervalMillis) * float64(len(timeline.Intervals))
}

func millisOf(nanos int64) float64 { return float64(nanos/1000) / 1000 }

func (c *conversation) read(reader *store.Reader, ids []int64) error {
	for i, id := range ids {
		e, err := reader.Event(id)
		switch {
		case err != nil && unlessGone(err) == nil:
		case err != nil:
			return err
		case i == maxConversationEvents, c.marks == maxMarks, len(c.Lanes) == maxLanes:
			if e.Time.UnixNano() <= c.period.Last {
				c.CutAt = e.Time
			}
			return nil
		default:
			c.add(id, e)
		}
	}
	return nil
}

func (c *conversation) add(id int64, e *event.Event) {
	at := millisOf(e.Time.UnixNano())
	m := mark{ID: id, Kind: e.Kind, API: e.API, First: at - e.LatencyMillis.Value, Last: at, Count: 1, State: stateOf(e)}
	if m.First > millisOf(c.period.Last) {
		return
	}
	if e.Kind == event.ConnectionClose && at < millisOf(c.period.First) {
		c.dropLane(laneKeyOf(e))
		return
	}
	switch e.Kind {
	case event.Exchange:
		m.Retry = c.isRetry(e, m.State)
	case event.EncryptedExchange:
		m.Kind = event.Exchange
	case event.ZooKeeperExchange:
		m.Kind = event.Exchange
		m.API = e.Op
	case event.ConnectionOpen:
		m.Msg = e.Message()
		c.opened[laneKeyOf(e)] = m
		return
	case event.ConnectionClose, event.ConnectionFailed:
	default:
		return
	}
	l := c.laneOf(e)
	if n := len(l.Marks); n > 0 && c.joins(&l.Marks[n-1], &m) {
		last := &l.Marks[n-1]
		last.Last = max(last.Last, m.Last)
		last.Count++
		if !slices.Contains(strings.Split(last.API, ", "), m.API) {
			last.API += ", " + m.API
		}
		return
	}
	m.Msg = e.Message()
	l.Marks = append(l.Marks, m)
	c.marks++
}

func (c *conversation) joins(last, next *mark) bool {
	isAlike := last.Kind == next.Kind && last.State == next.State && last.Retry == next.Retry
	return isAlike && next.Last-last.First < c.grain
}

func laneKeyOf(e *event.Event) laneKey {
	if e.Kind == event.ConnectionFailed {
		return laneKey{tap: e.Tap, address: cmp.Or(e.Broker, e.Host)}
	}
	return laneKey{tap: e.Tap, address: cmp.Or(e.Broker, e.Server), conn: e.Conn}
}

func (c *conversation) laneOf(e *event.Event) *lane {
	key := laneKeyOf(e)
	l := c.byConn[key]
	if l == nil {
		l = &lane{Conn: key.conn, Broker: key.address}
		if start, ok := c.opened[key]; ok {
			l.Marks = append(l.Marks, start)
		}
		c.byConn[key] = l
		c.Lanes = append(c.Lanes, l)
	}
	if e.BrokerID.Known {
		l.BrokerID = e.BrokerID
	}
	return l
}

// dropLane forgets a connection whose waits ended before the period.
func (c *conversation) dropLane(key laneKey) {
	if dropped := c.byConn[key]; dropped != nil {
		c.marks -= len(dropped.Marks)
		c.Lanes = slices.DeleteFunc(c.Lanes, func(l *lane) bool { return l == dropped })
		delete(c.byConn, key)
	}
}

func stateOf(e *event.Event) string {
	switch {
	case e.Outcome == event.OutcomeUnanswered:
		return "unanswered"
	case len(e.Errors) > 0, e.Level >= event.Warn:
		return "error"
	case e.MaxWaitMillis.Known && e.Records.Is(0):
		return "idle"
	}
	return "ok"
}

// isRetry also notes which parts of the exchange failed.
func (c *conversation) isRetry(e *event.Event, state string) (retry bool) {
	note := func(a attempt, failed bool) {
		retry = retry || c.failed[a]
		if failed {
			c.failed[a] = true
		} else {
			delete(c.failed, a)
		}
	}
	if len(e.Partitions) == 0 {
		note(attempt{api: e.API, group: e.Group, topic: strings.Join(e.Topics, " ")}, state == "error" || state == "unanswered")
	}
	for _, p := range e.Partitions {
		a := attempt{api: e.API, group: e.Group, topic: cmp.Or(p.Topic, p.TopicID), partition: p.Partition, batch: p.Timestamp}
		note(a, p.ErrorCode != 0 || state == "unanswered")
	}
	return retry
}

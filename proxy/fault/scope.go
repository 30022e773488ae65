package fault

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"kafkatap/internal/kafka"
)

// scope says which requests a fault is for. An empty list means all.
type scope struct {
	apis                       []int16
	partitions                 []int32
	topics, clientIDs, brokers []string
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

func (s *scope) hasAPI(key int16) bool { return allows(s.apis, key) }

func (s *scope) covers(x *exchange, brokerID int32, target string) bool {
	return s.hasAPI(x.head.Key) &&
		allows(s.clientIDs, string(x.head.ClientID)) &&
		(allows(s.brokers, target) || allows(s.brokers, strconv.Itoa(int(brokerID)))) &&
		(!s.namesSubjects() || slices.ContainsFunc(x.subjects, s.chooses))
}

func (s *scope) namesSubjects() bool { return len(s.topics)+len(s.partitions) > 0 }

func (s *scope) chooses(sub subject) bool {
	return allows(s.partitions, sub.partition) && (allows(s.topics, sub.topic) || allows(s.topics, sub.idText()))
}

func (s subject) idText() string { return kafka.FormatID(s.id) }

// schedule says which of the requests in scope are hit.
type schedule struct {
	start time.Time
	// The fault begins after wait has passed and skip requests have.
	wait time.Duration
	skip int64
	// lasts is zero for ever.
	lasts  time.Duration
	left   int64
	rate   float64
	random *rand.Rand
}

func (s *schedule) fires(now time.Time) bool {
	since := now.Sub(s.start) - s.wait
	if since < 0 {
		return false
	}
	if s.skip > 0 {
		s.skip--
		s.start = now
		s.wait = 0
		return false
	}
	if s.left == 0 || s.lasts > 0 && since >= s.lasts || s.random.Float64() >= s.rate {
		return false
	}
	s.left--
	return true
}

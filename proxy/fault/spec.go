package fault

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafkatap/internal/kafka"
)

func parse(spec string) (*fault, error) {
	f := &fault{spec: spec, schedule: schedule{rate: 1, left: math.MaxInt64, random: seeded(1)}}
	var kindValue string
	for part := range strings.SplitSeq(spec, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		if kinds[name] == nil {
			if err := f.set(name, value); err != nil {
				return nil, err
			}
			continue
		}
		if f.kind != "" {
			return nil, fmt.Errorf("%s and %s are two faults: give each its own call of Injector.Add", f.kind, name)
		}
		f.kind = name
		kindValue = value
	}
	if f.kind == "" {
		return nil, fmt.Errorf("it names no fault: add one of %s", kindNames())
	}
	var err error
	f.action, err = kinds[f.kind](kindValue, &f.scope)
	return f, err
}

func kindNames() string { return strings.Join(slices.Sorted(maps.Keys(kinds)), ", ") }

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func (f *fault) set(name, value string) error {
	number, err := strconv.ParseInt(value, 10, 32)
	isNumber := err == nil && number >= 0
	duration, err := time.ParseDuration(value)
	isDuration := err == nil && duration > 0

	var ok bool
	var want string
	s := &f.scope
	when := &f.schedule
	switch name {
	case "api":
		var key int16
		key, ok = apiKey(value)
		s.apis = append(s.apis, key)
		want = "an API's name, such as Produce"
	case "topic":
		s.topics = append(s.topics, value)
		ok = value != ""
		want = "a topic's name or id"
	case "partition":
		s.partitions = append(s.partitions, int32(number))
		ok = isNumber
		want = "a partition's number"
	case "client-id":
		s.clientIDs = append(s.clientIDs, value)
		ok = true
	case "broker":
		_, _, err := net.SplitHostPort(value)
		s.brokers = append(s.brokers, value)
		ok = isNumber || err == nil
		want = "a broker's id or HOST:PORT"
	case "rate":
		when.rate, err = strconv.ParseFloat(value, 64)
		ok = err == nil && when.rate >= 0 && when.rate <= 1
		want = "a share from 0 to 1, such as 0.05"
	case "count":
		when.left = number
		ok = isNumber && number > 0
		want = "a number from 1 up"
	case "after":
		ok = isNumber || isDuration
		want = "a number of requests, or a time such as 10s"
		if isNumber {
			when.skip = number
		} else {
			when.wait = duration
		}
	case "for":
		when.lasts = duration
		ok = isDuration
		want = "a time such as 30s"
	case "seed":
		seed, err := strconv.ParseUint(value, 10, 64)
		when.random = seeded(seed)
		ok = err == nil
		want = "a whole number"
	default:
		return fmt.Errorf("%q is neither a fault (%s) nor a scope (api, topic, partition, client-id, broker, rate, count, after, for, seed)", name, kindNames())
	}
	if !ok {
		return fmt.Errorf("%s wants %s, not %q", name, want, value)
	}
	return nil
}

func apiKey(name string) (int16, bool) {
	if key, err := strconv.ParseUint(name, 10, 15); err == nil {
		return int16(key), int16(key) <= kafka.MaxKey
	}
	return kafka.APIKey(name)
}

func parseDuration(kind, value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err != nil || d < time.Millisecond || d > 24*time.Hour {
		return 0, fmt.Errorf("%s wants a time from 1ms to 24h, such as %s=500ms", kind, kind)
	}
	return d, nil
}

var errTakesNoValue = errors.New("this fault takes no value: limit it with count= or rate=")

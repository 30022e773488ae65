package report

import (
	"fmt"
	"slices"
	"strconv"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// settings is what a client's requests show of its configuration. Its lists are
// replaced and never changed, so that a snapshot may share them.
type settings struct {
	acks, idempotence, codecs, isolation []string
	groupProtocols, assignors, logins    []string
	numbers
}

// numbers are the highest that were seen.
type numbers struct {
	requestTimeout, fetchWait, fetchMinBytes event.Opt[int32]
	sessionTimeout, rebalanceTimeout         event.Opt[int32]
	transactionTimeout                       event.Opt[int64]
	// versions holds one more than the highest version of each API, and 0 for none.
	versions [kafka.MaxKey + 1]int8
}

func (s *settings) see(e *event.Event) {
	const highestVersion = 100
	if key := e.APIKey.Value; e.APIKey.Known && key >= 0 && key <= kafka.MaxKey && e.APIVersion.Value <= highestVersion {
		s.versions[key] = max(s.versions[key], int8(e.APIVersion.Value+1))
	}
	switch e.API {
	case "Produce":
		s.seeWrite(e)
	case "Fetch", "ShareFetch":
		raise(&s.fetchWait, e.MaxWaitMillis)
		raise(&s.fetchMinBytes, e.MinBytes)
		if e.API == "Fetch" && e.MaxWaitMillis.Known {
			s.isolation = including(s.isolation, choose(e.ReadCommitted, "read_committed", "read_uncommitted"))
		}
	case "JoinGroup", "Heartbeat", "ConsumerGroupHeartbeat":
		s.groupProtocols = including(s.groupProtocols, choose(e.API == "ConsumerGroupHeartbeat", "consumer", "classic"))
		raise(&s.sessionTimeout, e.SessionTimeoutMillis)
		raise(&s.rebalanceTimeout, e.RebalanceTimeoutMillis)
		for _, assignor := range e.Protocols {
			s.assignors = including(s.assignors, clip(assignor))
		}
	case "InitProducerId":
		raise(&s.transactionTimeout, e.TimeoutMillis)
	}
}

func (s *settings) seeWrite(e *event.Event) {
	switch {
	case e.Acks.Is(-1):
		s.acks = including(s.acks, "all")
	case e.Acks.Known:
		s.acks = including(s.acks, strconv.Itoa(int(e.Acks.Value)))
	}
	raise(&s.requestTimeout, e.RequestTimeoutMillis)
	for i := range e.Partitions {
		if p := &e.Partitions[i]; p.Records > 0 {
			s.codecs = including(s.codecs, clip(string(p.Codec)))
			s.idempotence = including(s.idempotence, strconv.FormatBool(p.ProducerID.Known))
		}
	}
}

func raise[T int32 | int64](highest *event.Opt[T], n event.Opt[T]) {
	if n.Known && n.Value >= highest.Value {
		*highest = n
	}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// settingsViews lets the instances of one application share their maps.
type settingsViews map[settingsKey]settingsView

type settingsView struct {
	shown       map[string][]string
	apiVersions map[string]int16
}

// settingsKey is equal for equal settings.
type settingsKey struct {
	lists string
	numbers
}

func (views settingsViews) of(s *settings) settingsView {
	lists := [][]string{s.acks, s.idempotence, s.codecs, s.isolation, s.groupProtocols, s.assignors, s.logins}
	key := settingsKey{fmt.Sprintf("%q", lists), s.numbers}
	view, known := views[key]
	if !known {
		view = settingsView{s.shown(), s.apiVersions()}
		views[key] = view
	}
	return view
}

// shown returns the settings that are known, or nil.
func (s *settings) shown() (shown map[string][]string) {
	add := func(name string, values ...string) {
		if len(values) == 0 || values[0] == "" {
			return
		}
		if shown == nil {
			shown = map[string][]string{}
		}
		shown[name] = slices.Sorted(slices.Values(values))
	}
	codecs := s.codecs
	if len(codecs) > 1 {
		// Some libraries send a batch as it is when compressing does not make it smaller.
		codecs = slices.DeleteFunc(slices.Clone(codecs), func(codec string) bool { return codec == string(event.CodecNone) })
	}
	add("acks", s.acks...)
	add("idempotence", s.idempotence...)
	add("codec", codecs...)
	add("request_timeout_ms", exact(s.requestTimeout))
	add("transaction_timeout_ms", exact(s.transactionTimeout))
	add("isolation_level", s.isolation...)
	add("fetch_max_wait_ms", exact(s.fetchWait))
	add("fetch_min_bytes", exact(s.fetchMinBytes))
	add("group_protocol", s.groupProtocols...)
	add("assignors", s.assignors...)
	add("session_timeout_ms", exact(s.sessionTimeout))
	add("rebalance_timeout_ms", exact(s.rebalanceTimeout))
	add("sasl_mechanism", s.logins...)
	return shown
}

func (s *settings) apiVersions() (versions map[string]int16) {
	for key, above := range &s.versions {
		if above <= 0 {
			continue
		}
		if versions == nil {
			versions = map[string]int16{}
		}
		versions[kafka.APIName(int16(key))] = int16(above - 1)
	}
	return versions
}

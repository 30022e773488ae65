package fault

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kafkatap/internal/kafka"
)

// maxVersion makes ApiVersions advertise less, as an older broker would.
type maxVersion struct {
	// limit returns an API's newest version, or -1 if it does not exist.
	limit func(key int16) int16
	words string
}

const noLimit = 1<<15 - 1

func newMaxVersion(value string, s *scope) (action, error) {
	if s.namesSubjects() {
		return nil, errors.New("max-version acts on ApiVersions, which names no topic or partition")
	}
	// Here api= names what is lowered, not the request that is hit.
	lowered := s.apis
	s.apis = []int16{int16(kmsg.ApiVersions)}

	var limit func(key int16) int16
	var words string
	if n, err := strconv.ParseUint(value, 10, 15); err == nil && len(lowered) > 0 {
		limit = func(int16) int16 { return int16(n) }
		words = "at most v" + value
	} else if release := kversion.FromString(value); release != nil && strings.Contains(value, ".") {
		words = "the versions of Kafka " + value
		limit = func(key int16) int16 {
			if newest, ok := release.LookupMaxKeyVersion(key); ok {
				return newest
			}
			return -1
		}
	} else {
		return nil, errors.New("max-version wants a Kafka release (max-version=2.8), or a version with its API (max-version=7,api=Produce)")
	}
	for i, key := range lowered {
		words += []string{" for ", ", "}[min(i, 1)] + kafka.APIName(key)
	}
	m := maxVersion{words: words, limit: func(key int16) int16 {
		if !allows(lowered, key) {
			return noLimit
		}
		return limit(key)
	}}
	if m.limit(int16(kmsg.ApiVersions)) < 0 {
		return nil, fmt.Errorf("there was no ApiVersions in Kafka %s: the oldest release to pose as is 0.10.0", value)
	}
	return m, nil
}

func (maxVersion) fits(x *exchange) bool { return !x.settled && x.request != nil }

func (m maxVersion) inject(x *exchange, _ *fault) string {
	if own := m.limit(x.head.Key); x.head.Version > own {
		x.forward = nil
		x.settled = true
		x.answer = &kmsg.ApiVersionsResponse{
			ErrorCode: kerr.UnsupportedVersion.Code,
			ApiKeys:   []kmsg.ApiVersionsResponseApiKey{{ApiKey: x.head.Key, MaxVersion: own}},
		}
		return fmt.Sprintf("refused ApiVersions v%d, to advertise %s", x.head.Version, m.words)
	}
	x.edits = append(x.edits, func(resp kmsg.Response) { m.lower(resp.(*kmsg.ApiVersionsResponse)) })
	return "advertised " + m.words
}

// lower leaves out an API when the broker has no version old enough.
func (m maxVersion) lower(resp *kmsg.ApiVersionsResponse) {
	kept := resp.ApiKeys[:0]
	for _, api := range resp.ApiKeys {
		api.MaxVersion = min(api.MaxVersion, m.limit(api.ApiKey))
		if api.MaxVersion >= api.MinVersion {
			kept = append(kept, api)
		}
	}
	resp.ApiKeys = kept
}

package proxy

import (
	"strings"
	"testing"
)

func TestListenRangeOnlyKeepsEveryBrokerWithin(t *testing.T) {
	base := quietPorts(t, 12)
	first := base + 10
	r := start(t, Config{Listen: local(base), Bootstrap: []string{deadAddr(t)}, ListenRange: [2]int{first, first + 1}, ListenRangeOnly: true})
	for _, id := range []int32{1, 100_001} {
		if port, err := r.route(id, "127.0.0.1", 1); err != nil || int(port) < first || int(port) > first+1 {
			t.Errorf("broker %d got port %d (%v)", id, port, err)
		}
	}
	if port, err := r.route(2, "127.0.0.1", 1); err == nil || !strings.Contains(err.Error(), "widen Config.ListenRange") {
		t.Errorf("one broker too many got port %d (%v)", port, err)
	}
}

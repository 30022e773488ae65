package probe

import (
	"encoding/json"
	"testing"

	"kafkatap/decode/event"
)

func TestFindingsOfOneLook(t *testing.T) {
	const (
		refused = `{"event":"connection_failed","broker_id":2,"host":"b:9092","reason":"refused"}`
		shrunk  = `{"event":"partition_state","topic":"t","partition":0,"leader":1,"replicas":[1,2],"isr":[1]}`
	)
	for _, c := range []struct {
		want  string
		lines []string
	}{
		{"error The cluster sends its clients to broker 2 at b:9092 (refused), which cannot be reached from here.", []string{refused}},
		{"error its own", []string{refused, `{"event":"finding","level":"error","kind":"unreachable_listener","msg":"its own"}`}},
		{"", []string{`{"event":"connection_failed","host":"a-spare-bootstrap-address:9092"}`, `{"event":"finding","kind":"acl_denied"}`}},
		{"warn Replicas are out of sync in 1 partition: t-0. They are on brokers [2].", []string{shrunk}},
		{"", []string{shrunk, `{"event":"partition_state","topic":"t","partition":0,"state":"reassigning","replicas":[1,2],"adding_replicas":[2]}`}},
		{"error Replicas are out of sync in 1 partition: t-0. Nothing can be written to or read from t-0, because there is no leader.",
			[]string{`{"event":"partition_state","topic":"t","partition":0,"leader":-1,"replicas":[1],"isr":[1]}`}},
	} {
		got := ""
		look := Findings(event.Func(func(e *event.Event) {
			if e.Kind == event.Finding {
				got += e.Level.String() + " " + e.Msg
			}
		}))
		for _, line := range c.lines {
			var e event.Event
			if err := json.Unmarshal([]byte(line), &e); err != nil {
				t.Fatal(err)
			}
			look.Event(&e)
		}
		look.End()
		if got != c.want {
			t.Errorf("%s gave %q", c.lines, got)
		}
	}
}

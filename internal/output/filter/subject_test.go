package filter

import (
	"encoding/json"
	"strings"
	"testing"

	"kafkatap/decode/event"
)

func TestHarmToASubjectIsKeptWhomeverItNames(t *testing.T) {
	lines := []string{
		`{"event":"exchange","msg":"write","api":"Produce","client_id":"shop","topics":["orders"]}`,
		`{"event":"exchange","msg":"list","api":"Metadata","client_id":"admin","topics":["orders"]}`,
		`{"event":"group_state","msg":"describe","api":"DescribeGroups","client_id":"admin","group":"billing","members":[{"client_id":"clerk"}]}`,
		`{"event":"impact","msg":"shop-cut-off","kind":"cannot_connect","client_id":"shop","finding_id":"down"}`,
		`{"event":"impact","msg":"admin-cut-off","kind":"cannot_connect","client_id":"admin","finding_id":"other"}`,
		`{"event":"impact","msg":"billing-stuck","kind":"read_stall","group":"billing","topics":["audit","refunds"],"finding_id":"storm"}`,
		`{"event":"finding","msg":"down","finding_id":"down","broker_id":2}`,
		`{"event":"finding","msg":"storm","finding_id":"storm","hurt":["billing"]}`,
		`{"event":"finding","msg":"slow","finding_id":"slow","broker_id":3,"hurt":["shop","billing"],"topics":["refunds"]}`,
	}
	for want, options := range map[string]Options{
		"write shop-cut-off down slow":      {ClientIDs: []string{"shop"}},
		"describe billing-stuck storm":      {ClientIDs: []string{"clerk"}},
		"list describe admin-cut-off":       {ClientIDs: []string{"admin"}},
		"describe billing-stuck storm slow": {Groups: []string{"billing"}},
		"write list shop-cut-off down":      {Topics: []string{"orders"}},
		"billing-stuck storm slow":          {Topics: []string{"refunds"}},
		"shop-cut-off admin-cut-off":        {Expression: `event == "impact" && kind == "cannot_connect"`},
		"storm slow":                        {Expression: `"billing" in hurt`},
	} {
		f, err := New(options)
		if err != nil {
			t.Fatal(err)
		}
		var kept []string
		for _, line := range lines {
			var e event.Event
			if err := json.Unmarshal([]byte(line), &e); err != nil {
				t.Fatal(err)
			}
			f.See(&e)
			if f.Match(&e) {
				kept = append(kept, e.Msg)
			}
		}
		if got := strings.Join(kept, " "); got != want {
			t.Errorf("%+v kept %q, want %q", options, got, want)
		}
	}
}

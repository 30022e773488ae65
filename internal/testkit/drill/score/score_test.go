package score

import (
	"strings"
	"testing"
	"time"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

func at(seconds int64) time.Time { return time.Unix(seconds, 0) }

// staged is a fault on broker 2 that stalled one consumer from 10 s to 30 s.
func staged(fault plan.Fault) *truth.Recording {
	span := truth.Span{First: at(10), Last: at(30)}
	return &truth.Recording{
		Plan:  plan.Plan{Fault: fault, Broker: 2},
		Fault: span,
		Clients: []truth.Client{
			{ID: "victim", Group: "victims", Harms: []truth.Harm{{Kind: truth.ReadStall, Span: span}}},
			{ID: "other", Bystander: true},
		},
	}
}

func impact(clientID string, first, seconds int64) Impact {
	return Impact{Kind: "read_stall", ClientID: clientID, First: at(first), DurationMillis: float64(seconds * 1000)}
}

func expect(t *testing.T, name string, result Result, want string) {
	t.Helper()
	got := strings.Join(result.Misses(), "; ")
	if got != want {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestImpacts(t *testing.T) {
	byGroup := impact("", 10, 20)
	byGroup.Group = "victims"
	for name, c := range map[string]struct {
		impacts []Impact
		want    string
	}{
		"exact":           {[]Impact{impact("victim", 10, 20)}, ""},
		"a fifth short":   {[]Impact{impact("victim", 14, 16)}, ""},
		"too short":       {[]Impact{impact("victim", 15, 15)}, "victim was hurt for 20.0 s, not 15.0 s"},
		"overlapping":     {[]Impact{impact("victim", 10, 15), impact("victim", 15, 15)}, ""},
		"by its group":    {[]Impact{byGroup}, ""},
		"at another time": {[]Impact{impact("victim", 40, 20)}, "victim is not in impacts ([read_stall] for 20.0 s)"},
		"a bystander":     {[]Impact{byGroup, impact("other", 10, 6)}, "the bystander other is in impacts (read_stall for 6.0 s)"},
	} {
		report := Report{Impacts: c.impacts, Findings: []Finding{{Kind: "broker_down"}}}
		expect(t, name, Drill(staged(plan.Kill), report), c.want)
	}
}

func TestAHurtBystanderCountsAsHurt(t *testing.T) {
	r := staged(plan.Kill)
	r.Clients[1].Harms = r.Clients[0].Harms
	report := Report{Impacts: []Impact{impact("victim", 10, 20)}, Findings: []Finding{{Kind: "broker_down"}}}
	expect(t, "left out", Drill(r, report), "other is not in impacts ([read_stall] for 20.0 s)")
	report.Impacts = append(report.Impacts, impact("other", 10, 20))
	expect(t, "listed", Drill(r, report), "")
}

func TestFindings(t *testing.T) {
	down := func(msg string) Finding { return Finding{Kind: "broker_down", Msg: msg} }
	for name, c := range map[string]struct {
		fault   plan.Fault
		finding Finding
		want    string
	}{
		"no cause":        {plan.Kill, Finding{Kind: "unexplained"}, "no broker_down among [unexplained]"},
		"another cause":   {plan.Kill, Finding{Kind: "throttled"}, "no broker_down among [throttled]; throttled contradicts the fault"},
		"another broker":  {plan.Kill, Finding{Kind: "broker_down", BrokerID: new(int32(3))}, "broker_down blames broker 3, not 2"},
		"killed":          {plan.Kill, down("Gone without an orderly shutdown"), ""},
		"frozen, orderly": {plan.Freeze, down("Gone. It was orderly"), `broker_down says "It was orderly"`},
		"frozen, crashed": {plan.Freeze, down("It crashed"), `broker_down says "It crashed"`},
		"restarted":       {plan.Restart, down("No orderly shutdown"), `broker_down says "No orderly shutdown"`},
		"left open":       {plan.Restart, down("The traffic does not show whether it crashed"), ""},
	} {
		report := Report{Impacts: []Impact{impact("victim", 10, 20)}, Findings: []Finding{c.finding}}
		expect(t, name, Drill(staged(c.fault), report), c.want)
	}
}

func TestARunWithoutAFaultMustBeQuiet(t *testing.T) {
	r := &truth.Recording{Plan: plan.Plan{Fault: plan.None}}
	expect(t, "info", Drill(r, Report{Findings: []Finding{{Kind: "tiny_batches", Level: "info"}}}), "")
	expect(t, "warn", Drill(r, Report{Findings: []Finding{{Kind: "growing_lag", Level: "warn"}}}), "false alarm: growing_lag")
}

func TestEveryFaultHasACause(t *testing.T) {
	for seed := 1; seed <= 20; seed++ {
		fault := plan.New(seed).Fault
		if fault != plan.None && len(causes[fault]) == 0 {
			t.Errorf("no kind of finding names %s", fault)
		}
	}
}

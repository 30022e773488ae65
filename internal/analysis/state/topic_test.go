package state

import "testing"

func TestAnEventWithoutATopicTakesNoOtherTopicsID(t *testing.T) {
	s := New(NewLimits(0, 0, 0, 0), func(_, _ string) {})
	cluster := s.Clusters()[0]
	orders := s.Topic(cluster, "orders", "b3JkZXJzb3JkZXJzb3JkZQ")
	nameless := s.Topic(cluster, "", "")
	if got := s.Topic(cluster, "orders", ""); got != orders || got.ID != "b3JkZXJzb3JkZXJzb3JkZQ" {
		t.Errorf("orders became %+v", got)
	}
	if got := s.Topic(cluster, "payments", ""); got == nameless {
		t.Error("a new topic took the place of the one without a name")
	}
}

package plan

import (
	"reflect"
	"slices"
	"testing"
)

func TestSixtySeedsHaveEveryFaultAndLibrary(t *testing.T) {
	faults := map[Fault]int{}
	libraries := map[Library]int{}
	for seed := 1001; seed <= 1060; seed++ {
		p := New(seed)
		faults[p.Fault]++
		libraries[p.Victims.Library]++
	}
	for _, fault := range deck {
		if faults[fault] < 3 {
			t.Errorf("%s is staged %d times", fault, faults[fault])
		}
	}
	if faults[None] != 6 || len(libraries) != len(allLibraries) {
		t.Errorf("%d runs without a fault, and the libraries %v", faults[None], libraries)
	}
}

func TestPlansCanBeStaged(t *testing.T) {
	for seed := 1; seed <= 500; seed++ {
		p := New(seed)
		if !reflect.DeepEqual(p, New(seed)) {
			t.Fatalf("seed %d gives two plans", seed)
		}
		if p.Victims.Replicas[0][0] != p.Broker || slices.Contains(slices.Concat(p.Bystanders.Replicas...), p.Broker) {
			t.Errorf("seed %d: broker %d must lead the victims' partition 0, and hold nothing of the bystanders'", seed, p.Broker)
		}
		for _, pair := range []Pair{p.Victims, p.Bystanders} {
			if pair.Idempotent && pair.Acks != -1 || pair.DeliveryTimeoutMillis <= pair.RequestTimeoutMillis {
				t.Errorf("seed %d: a producer would refuse %+v", seed, pair)
			}
		}
	}
}

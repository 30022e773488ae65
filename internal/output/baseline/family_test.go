package baseline

import "testing"

func TestFamilies(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"producer-1", "producer-27", true},
		{"consumer-billing-1", "consumer-billing-3", true},
		{"worker_1", "worker_2", true},
		{"api-7d9f8b6c5d-x2kzq", "api-66b4c9f7b-wnhxt", true},
		{"app-0f8fad5b-d9cb-469f-a165-70867728950e-StreamThread-1", "app-7c9e6679-7425-40de-944b-e07fc1f90ae7-StreamThread-2", true},
		{"consumer-billing-1", "consumer-audit-1", false},
		{"s3-sink", "s4-sink", false},
		{"orders-api", "orders-worker", false},
	} {
		if same := familyOf(c.a) == familyOf(c.b); same != c.same {
			t.Errorf("%s and %s", familyOf(c.a), familyOf(c.b))
		}
	}
}

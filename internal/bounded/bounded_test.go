package bounded

import (
	"maps"
	"testing"
)

func TestOnlyANewKeyEmptiesAFullMap(t *testing.T) {
	var m map[string]int
	for i, key := range []string{"a", "b", "a"} {
		Put(&m, 2, key, i)
	}
	if !maps.Equal(m, map[string]int{"a": 2, "b": 1}) {
		t.Errorf("at the limit: %v", m)
	}
	Put(&m, 2, "c", 3)
	if !maps.Equal(m, map[string]int{"c": 3}) {
		t.Errorf("past the limit: %v", m)
	}
}

package event

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

// A filter refuses the name of a kind that is not listed.
func TestKindsListsEveryKind(t *testing.T) {
	source, err := os.ReadFile("kind.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []Kind
	for _, match := range regexp.MustCompile(`Kind = "(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, Kind(match[1]))
	}
	if !slices.Equal(slices.Sorted(slices.Values(declared)), slices.Sorted(slices.Values(Kinds))) {
		t.Errorf("Kinds is %v, but these are declared: %v", Kinds, declared)
	}
}

package track

import (
	"slices"
	"testing"

	"kafkatap/internal/kafka/schema"
)

func TestAdminTablesNameRealFields(t *testing.T) {
	seen := map[string]bool{}
	for key, action := range adminActions {
		request := schema.APIs()[key].Request
		for _, f := range request {
			seen[f.Name] = true
			for _, member := range f.Fields {
				seen[member.Name] = true
			}
		}
		for _, list := range action.lists {
			if !slices.ContainsFunc(request, func(f schema.Field) bool { return f.Name == list && f.Array }) {
				t.Errorf("%s has no array %q", key.Name(), list)
			}
		}
	}
	for _, name := range nameFields {
		if !seen[name] {
			t.Errorf("no admin request has the field %q", name)
		}
	}
}

package body

import "kafkatap/internal/layout"

// Pick returns the body as the values that its JSON would parse to, with exact
// integers, and with only the members whose names are wanted.
func (v *View) Pick(wanted func(name string) bool) any { return v.root().pick(wanted) }

func (n node) pick(wanted func(string) bool) any {
	switch n.kind {
	case boolean:
		return n.integer != 0
	case integer:
		return n.integer
	case float:
		return n.float
	case text:
		return n.text
	case object:
		members := map[string]any{}
		for child := range n.children {
			if wanted(child.name) {
				members[child.name] = child.pick(wanted)
			}
		}
		return members
	case array:
		items := []any{}
		for item := range n.children {
			items = append(items, item.pick(wanted))
		}
		return items
	}
	return nil
}

// Shown returns a struct's members as a View shows them, given the table's. A
// Struct without Fields may hold any.
func Shown(members []layout.Field) []layout.Field {
	shown := []layout.Field{{Name: "unknown_tags", Kind: layout.Struct}}
	for _, f := range members {
		if name := innerNames[f.Name]; name != "" && f.Kind == layout.Bytes {
			shown = append(shown, layout.Field{Name: name, Kind: layout.Struct})
		}
		if f.Kind == layout.Records {
			f = layout.Field{Name: f.Name, Kind: layout.Struct, Array: true, Fields: batchFields}
		}
		shown = append(shown, f)
	}
	return shown
}

var (
	innerNames = map[string]string{
		"metadata": "subscription", "protocol_metadata": "subscription", "member_assignment": "assignment",
		"request_principal": "principal", "request_data": "forwarded_request", "response_data": "forwarded_response",
	}
	batchFields = []layout.Field{
		{Name: "magic", Kind: layout.Int8}, {Name: "codec", Kind: layout.String}, {Name: "count", Kind: layout.Int32},
		{Name: "first_offset", Kind: layout.Int64}, {Name: "last_offset", Kind: layout.Int64}, {Name: "size", Kind: layout.Int32},
		{Name: "producer_id", Kind: layout.Int64}, {Name: "producer_epoch", Kind: layout.Int16}, {Name: "first_sequence", Kind: layout.Int32},
		{Name: "transactional", Kind: layout.Bool}, {Name: "control", Kind: layout.Bool}, {Name: "cut_short_bytes", Kind: layout.Int32},
	}
)

package render

import "kafkatap/internal/kafka/schema"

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
func Shown(members []schema.Field) []schema.Field {
	shown := []schema.Field{{Name: "unknown_tags", Kind: schema.Struct}}
	for _, f := range members {
		if name := innerNames[f.Name]; name != "" && f.Kind == schema.Bytes {
			shown = append(shown, schema.Field{Name: name, Kind: schema.Struct})
		}
		if f.Kind == schema.Records {
			f = schema.Field{Name: f.Name, Kind: schema.Struct, Array: true, Fields: batchFields}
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
	batchFields = []schema.Field{
		{Name: "magic", Kind: schema.Int8}, {Name: "codec", Kind: schema.String}, {Name: "count", Kind: schema.Int32},
		{Name: "first_offset", Kind: schema.Int64}, {Name: "last_offset", Kind: schema.Int64}, {Name: "size", Kind: schema.Int32},
		{Name: "producer_id", Kind: schema.Int64}, {Name: "producer_epoch", Kind: schema.Int16}, {Name: "first_sequence", Kind: schema.Int32},
		{Name: "transactional", Kind: schema.Bool}, {Name: "control", Kind: schema.Bool}, {Name: "cut_short_bytes", Kind: schema.Int32},
	}
)

package render

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// secretBearers are the APIs in which a misread field could be a secret.
var secretBearers = []kmsg.Key{
	kmsg.CreateTopics, kmsg.DescribeConfigs, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs, kmsg.SASLAuthenticate,
	kmsg.CreateDelegationToken, kmsg.RenewDelegationToken, kmsg.ExpireDelegationToken, kmsg.DescribeDelegationToken,
	kmsg.AlterUserSCRAMCredentials, kmsg.Envelope, kmsg.FetchSnapshot,
}

// Beginning views the fields of a malformed body that come before its fault.
// It is for bytes that the user already holds, never for captured ones.
func Beginning(b wire.Body) (view *View, ok bool) {
	if b.Layout == nil || slices.Contains(secretBearers, kmsg.Key(b.Key)) {
		return nil, false
	}
	return &View{Value: b.Root(), malformed: b.Layout}, true
}

// brokenStruct gives the whole members, then the start of the one that is not.
func (v *View) brokenStruct(name string, value schema.Value) node {
	children := slices.Collect(v.members(value))
	whole := 0
	end := 0
	for member := range value.All() {
		whole = whole + 1
		end = member.Offset - value.Offset + len(member.Raw)
	}
	if fields := value.Field.Fields; whole < len(fields) && fields[whole].Kind == schema.Struct && fields[whole].Array {
		children = append(children, v.brokenArray(from(value, &fields[whole], end)))
	}
	return listed(name, object, children...)
}

func (v *View) brokenArray(value schema.Value) node {
	r := schema.Reader{Rest: value.Raw, Flexible: v.malformed.Flexible}
	count := r.Count(1)
	var items []node
	end := len(value.Raw) - len(r.Rest)
	for item := range value.All() {
		items = append(items, v.node("", item))
		end = item.Offset - value.Offset + len(item.Raw)
	}
	if len(items) < count {
		item := *value.Field
		item.Array = false
		items = append(items, v.brokenStruct("", from(value, &item, end)))
	}
	return listed(value.Field.Name, array, items...)
}

// from reads what follows offset in a value as the given field.
func from(value schema.Value, f *schema.Field, offset int) schema.Value {
	value.Field = f
	value.Offset += offset
	value.Raw = value.Raw[offset:]
	return value
}

package filter

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/zookeeper"
)

// kinds is a set of JSON types. A list has the kinds of its items.
type kinds uint8

const (
	boolean kinds = 1 << iota
	number
	text
	instant
	object
	anything = boolean | number | text | instant | object
)

var kindWords = map[kinds]string{boolean: "true or false", number: "a number", text: "text", instant: "a time", object: "an object"}

// shape is what is known of a value before any event is seen.
type shape struct {
	path  string
	kinds kinds
	// members are an object's, unless it is open to any.
	members map[string]*shape
	open    bool
	words   *vocabulary
}

var unknown = &shape{kinds: anything, open: true}

var eventShape = sync.OnceValue(func() *shape {
	root := &shape{}
	root.addType(reflect.TypeFor[event.Event]())
	for name, words := range vocabularies {
		root.members[name].words = words
	}
	for _, api := range schema.APIs() {
		root.members["request"].addFields(api.Request)
		root.members["response"].addFields(api.Response)
	}
	request, reply := zookeeper.Shapes()
	root.members["request"].addZooKeeper(request)
	root.members["response"].addZooKeeper(reply)
	root.members["arguments"].open = true
	for _, name := range []string{"decoded_key", "decoded_value"} {
		root.members[name].kinds = anything
		root.members[name].open = true
	}
	root.members["steps"].members["step"].words = steps
	root.members["steps"].members["error"].words = vocabularies["error"]
	return root
})

func (s *shape) child(name string) *shape {
	if s.members == nil {
		s.members = map[string]*shape{}
	}
	if s.members[name] == nil {
		s.members[name] = &shape{path: strings.TrimPrefix(s.path+"."+name, ".")}
	}
	return s.members[name]
}

func (s *shape) addType(t reflect.Type) {
	switch {
	case t == reflect.TypeFor[time.Time]():
		s.kinds = instant
	case t == reflect.TypeFor[event.Level](), t.Kind() == reflect.String:
		s.kinds = text
	case t == reflect.TypeFor[event.Body](), t == reflect.TypeFor[event.Lists]():
		s.kinds = object
		s.open = t.Kind() == reflect.Slice
	case t.Kind() == reflect.Slice:
		s.addType(t.Elem())
	case t.Kind() == reflect.Bool:
		s.kinds = boolean
	case t.Kind() != reflect.Struct:
		s.kinds = number
	case isOpt(t):
		s.addType(t.Field(0).Type)
	default:
		s.kinds = object
		for name, f := range jsonFields(t) {
			s.child(name).addType(t.FieldByIndex(f.index).Type)
		}
	}
}

// addFields merges one message in, so a name that any API has is accepted.
func (s *shape) addFields(fields []schema.Field) {
	for _, f := range render.Shown(fields) {
		member := s.child(f.Name)
		switch f.Kind {
		case schema.Struct:
			member.kinds |= object
			member.open = member.open || f.Fields == nil
			if f.Fields != nil {
				member.addFields(f.Fields)
			}
		case schema.Bool:
			member.kinds |= boolean
		case schema.String, schema.Bytes, schema.UUID:
			member.kinds |= text
		default:
			member.kinds |= number
		}
	}
}

// addZooKeeper is addFields for a value of ZooKeeper's.
func (s *shape) addZooKeeper(v zookeeper.Value) {
	switch v.Kind {
	case zookeeper.Struct:
		s.kinds |= object
		for _, member := range v.Items {
			s.child(member.Name).addZooKeeper(member)
		}
	case zookeeper.List:
		s.addZooKeeper(v.Items[0])
	case zookeeper.Bool:
		s.kinds |= boolean
	case zookeeper.Int32, zookeeper.Int64:
		s.kinds |= number
	default:
		s.kinds |= text
	}
}

func (s *shape) member(name string) (*shape, error) {
	if s.open {
		return unknown, nil
	}
	if member := s.members[name]; member != nil {
		return member, nil
	}
	problem := fmt.Sprintf("%s has no field %q", s.path, name)
	if s.path == "" {
		problem = fmt.Sprintf("there is no field %q", name)
	}
	names := slices.Sorted(maps.Keys(s.members))
	near := s.members[nearest(name, names, 1)]
	if near == nil {
		near = s.deepMember(name)
	}
	if near == nil {
		near = s.members[nearest(name, names, len(name)/2)]
	}
	switch {
	case near != nil:
		return nil, fmt.Errorf("%s: did you mean %s?", problem, near.path)
	case s.path == "":
		return nil, fmt.Errorf("%s: put text in quotes, and see the fields with -o json", problem)
	}
	return nil, fmt.Errorf("%s: see the fields with -V -o json", problem)
}

// deepMember finds the shallowest field of that name.
func (s *shape) deepMember(name string) *shape {
	for queue := []*shape{s}; len(queue) > 0; queue = queue[1:] {
		if found := queue[0].members[name]; found != nil {
			return found
		}
		for _, key := range slices.Sorted(maps.Keys(queue[0].members)) {
			queue = append(queue, queue[0].members[key])
		}
	}
	return nil
}

// Package render shows the bodies of requests and responses, as JSON and as
// text. Every form is drawn from one tree, in which secrets are already gone.
package render

import (
	"encoding/base64"
	"iter"
	"math"
	"strconv"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/redact"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
)

// kind is a node's type in JSON.
type kind uint8

const (
	null kind = iota
	boolean
	integer
	float
	text
	object
	array
)

// node is one value of a body. Objects and arrays produce their children only
// when they are asked to.
type node struct {
	// name is empty for an array's items.
	name    string
	kind    kind
	integer int64
	float   float64
	text    string
	// note explains the value to a person: an error's name, a topic's name.
	note     string
	children iter.Seq[node]
	// raw is the part of the body that it comes from, if any.
	raw []byte
	// In a tree, a redundant node is left out and a brief one takes one line.
	redundant, brief bool
}

func integerNode[T int | int8 | int16 | int32 | int64](name string, value T) node {
	return node{name: name, kind: integer, integer: int64(value)}
}

func textNode(name, value string) node { return node{name: name, kind: text, text: value} }

func listed(name string, k kind, children ...node) node {
	return node{name: name, kind: k, children: func(yield func(node) bool) {
		for _, child := range children {
			if !yield(child) {
				return
			}
		}
	}}
}

// View is a checked body, or a struct within one. It borrows the body.
type View struct {
	Value schema.Value
	// Skimmed is the body's.
	Skimmed bool
	// Request is the request that a response answers.
	Request schema.Value
	// APIKey is that of a response, by which an error's name may differ.
	APIKey int16
	// Scrubber cleans a response's error messages.
	Scrubber redact.Scrubber
	// TopicName may be nil. It returns "" for an id that it does not know.
	TopicName func(id [16]byte) string
	// Omit names members of Value to leave out.
	Omit func(name string) bool

	// malformed is the layout of a body that failed its check.
	malformed *schema.Layout
	// built is a body that is not Kafka's, and has no Value.
	built *node
}

func (v *View) root() node {
	if v.built != nil {
		return *v.built
	}
	if v.malformed != nil {
		return v.brokenStruct("", v.Value)
	}
	all := v.node("", v.Value)
	if v.Omit == nil {
		return all
	}
	return node{kind: object, children: func(yield func(node) bool) {
		for child := range all.children {
			if !v.Omit(child.name) && !yield(child) {
				return
			}
		}
	}}
}

func (v *View) node(name string, value schema.Value) node {
	n := v.content(name, value)
	n.raw = value.Raw
	return n
}

func (v *View) content(name string, value schema.Value) node {
	f := value.Field
	switch {
	case value.IsNull():
		return node{name: name}
	case value.IsArray():
		return node{name: name, kind: array, children: func(yield func(node) bool) {
			for item := range value.All() {
				if !yield(v.node("", item)) {
					return
				}
			}
		}}
	case f.Kind == schema.Struct:
		return node{name: name, kind: object, children: v.members(value)}
	case f.Kind == schema.Records:
		return batches(name, value.Bytes(), v.Skimmed)
	case f.Kind == schema.Bytes:
		return textNode(name, base64.StdEncoding.EncodeToString(value.Bytes()))
	case f.Kind == schema.String && name == "error_message":
		return textNode(name, v.Scrubber.Scrub(value.Text()))
	case f.Kind == schema.String:
		return textNode(name, value.Text())
	case f.Kind == schema.UUID:
		n := textNode(name, kafka.FormatID(value.UUID()))
		if v.TopicName != nil && name == "topic_id" {
			n.note = v.TopicName(value.UUID())
		}
		return n
	case f.Kind == schema.Float64 && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0)):
		return textNode(name, strconv.FormatFloat(value.Float(), 'g', -1, 64))
	case f.Kind == schema.Float64:
		return node{name: name, kind: float, float: value.Float()}
	case f.Kind == schema.Bool:
		return node{name: name, kind: boolean, integer: value.Int()}
	}
	n := integerNode(name, value.Int())
	if f.IsErrorCode() {
		n.note = kafka.ErrorNameIn(v.APIKey, int16(n.integer))
	} else if name == "api_key" {
		n.note = kafka.APIName(int16(n.integer))
	} else {
		n.note = explain(name, n.integer)
	}
	return n
}

func (v *View) members(owner schema.Value) iter.Seq[node] {
	return func(yield func(node) bool) {
		var unknown []node
		for member := range owner.All() {
			name := member.Field.Name
			var child node
			switch {
			case member.IsUnknownTag():
				unknown = append(unknown, v.node(strconv.Itoa(int(member.Field.Tag)), member))
				continue
			case redact.IsSecret(owner, member) && !member.IsNull():
				child = textNode(name, redact.Placeholder)
				child.raw = member.Raw
			default:
				child = v.node(name, member)
			}
			inner, decoded := v.inner(member)
			child.redundant = decoded
			if !yield(child) || decoded && !yield(inner) {
				return
			}
		}
		if unknown != nil {
			yield(listed("unknown_tags", object, unknown...))
		}
	}
}

// inner decodes the message that a bytes field holds, to be shown beside it.
func (v *View) inner(member schema.Value) (node, bool) {
	if member.Field.Kind != schema.Bytes {
		return node{}, false
	}
	var name string
	var value schema.Value
	switch member.Field.Name {
	case "metadata", "protocol_metadata":
		name = "subscription"
		value = wire.Subscription(member.Bytes())
	case "member_assignment":
		name = "assignment"
		value = wire.Assignment(member.Bytes())
	case "request_principal":
		name = "principal"
		value = wire.Principal(member.Bytes())
	case "request_data":
		if e, ok := wire.OpenEnvelope(member.Bytes()); ok {
			return listed("forwarded_request", object, textNode("api", kafka.APIName(e.Header.Key)), integerNode("api_version", e.Header.Version),
				textNode("client_id", string(e.Header.ClientID)), v.node("body", e.Body.Root())), true
		}
	case "response_data":
		if e, ok := wire.OpenEnvelope(v.Request.Get("request_data").Bytes()); ok {
			if response, ok := e.Response(member.Bytes()); ok {
				inner := View{Scrubber: redact.NewScrubber(e.Body.Root()), TopicName: v.TopicName}
				return inner.node("forwarded_response", response.Root()), true
			}
		}
	}
	return v.node(name, value), value.Exists()
}

// batches summarises a records field. Keys and values are never part of a body.
func batches(name string, records []byte, skimmed bool) node {
	return node{name: name, kind: array, children: func(yield func(node) bool) {
		rest := wire.RecordsSize(records, skimmed)
		for b := range wire.Batches(records, skimmed) {
			rest -= b.Size
			facts := []node{
				integerNode("magic", b.Magic), textNode("codec", b.CodecName()), integerNode("count", b.Count),
				integerNode("first_offset", b.FirstOffset), integerNode("last_offset", b.LastOffset), integerNode("size", b.Size),
			}
			if b.ProducerID >= 0 {
				facts = append(facts, integerNode("producer_id", b.ProducerID), integerNode("producer_epoch", b.ProducerEpoch), integerNode("first_sequence", b.FirstSequence))
			}
			for i, set := range []bool{b.Transactional, b.Control} {
				if set {
					facts = append(facts, node{name: []string{"transactional", "control"}[i], kind: boolean, integer: 1})
				}
			}
			for i := range facts {
				facts[i].raw = b.Source(facts[i].name)
			}
			summary := listed("", object, facts...)
			summary.raw = b.Raw
			summary.brief = true
			if !yield(summary) {
				return
			}
		}
		if rest > 0 {
			yield(listed("", object, integerNode("cut_short_bytes", rest)))
		}
	}}
}

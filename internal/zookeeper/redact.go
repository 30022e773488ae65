package zookeeper

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/kafka/redact"
)

// span is a range of a value's bytes.
type span struct{ from, to int }

// hider is given each value that must not be shown whole, with the parts to hide.
type hider func(v *Value, spans []span)

func (h hider) whole(v *Value) {
	if len(v.Bytes) > 0 {
		h(v, []span{{0, len(v.Bytes)}})
	}
}

// Redacted returns the bodies as they may be shown. The data of znodes that are
// not Kafka's is left in only with showData. Secrets never are.
func (x *Exchange) Redacted(showData bool) (request, reply Value) {
	shown := Parse(x.Op, x.request, x.reply)
	shown.hide(showData, func(v *Value, spans []span) {
		var kept []byte
		at := 0
		for _, s := range spans {
			kept = append(append(kept, v.Bytes[at:s.from]...), redact.Placeholder...)
			at = s.to
		}
		v.Bytes = append(kept, v.Bytes[at:]...)
	})
	return shown.Request, shown.Reply
}

// Blank overwrites in place what Redacted would hide. A message keeps its length,
// and one that could be read still can. One that could not, or that there is no
// memory to read, keeps only its header.
func Blank(op Op, request, reply Message, showData bool) {
	cost := 0
	if len(request.Raw)+len(reply.Raw) > budget.Large {
		cost = Cost(op, request, reply)
	}
	x := &Exchange{Op: op}
	if cost == 0 || budget.TakeOrCollect(cost) {
		defer budget.Give(cost)
		x = Parse(op, request, reply)
	}
	x.hide(showData, func(v *Value, spans []span) {
		for _, s := range spans {
			fill(v.Bytes[s.from:s.to])
		}
	})
	if !x.requestRead {
		fill(request.Raw[min(x.headerSize(false), len(request.Raw)):])
	}
	if !x.replyRead {
		fill(reply.Raw[min(x.headerSize(true), len(reply.Raw)):])
	}
}

// Blanked returns copies of two messages that have been through Blank.
func Blanked(op Op, request, reply Message, showData bool) (blankRequest, blankReply []byte) {
	request.Raw = slices.Clone(request.Raw)
	reply.Raw = slices.Clone(reply.Raw)
	Blank(op, request, reply, showData)
	return request.Raw, reply.Raw
}

func fill(b []byte) {
	for i := range b {
		b[i] = redact.Filler
	}
}

func (x *Exchange) hide(showData bool, h hider) {
	if x.Op == Command {
		if text := x.Reply.member("text"); text != nil && !showData && !words[x.Name()] {
			h.whole(text)
		}
		return
	}
	// Bytes that do not fit the layout may be any field's, so all of them are suspect.
	if x.RequestErr != nil {
		h.allButPath(x.Request.Items)
	}
	if x.ReplyErr != nil {
		h.allButPath(x.Reply.Items)
	}
	h.body(x.Request, x.Request, showData)
	h.body(x.Reply, x.Request, showData)
}

func (h hider) allButPath(values []Value) {
	for i := range values {
		if v := &values[i]; v.Name != "path" && v.Name != "op" {
			h.whole(v)
			h.allButPath(v.Items)
		}
	}
}

// body hides the members of a request, a reply or a part. asked has the path.
func (h hider) body(body, asked Value, showData bool) {
	for i := range body.Items {
		switch v := &body.Items[i]; {
		case v.Kind == Secret:
			h.whole(v)
		case v.Kind == Data:
			h.data(v, asked.Get("path").Text(), showData)
		case v.Name == "acl":
			h.acl(v.Items)
		case v.Name == "parts":
			askedParts := asked.Get("parts").Items
			for j, part := range v.Items {
				var askedPart Value
				if j < len(askedParts) {
					askedPart = askedParts[j]
				}
				h.body(part, askedPart, showData)
			}
		}
	}
}

// openSchemes are those whose ids are plain names. A digest can be cracked, and
// people put whole passwords in the id of the scheme auth.
var openSchemes = []string{"world", "ip", "sasl", "x509"}

func (h hider) acl(entries []Value) {
	for _, entry := range entries {
		if id := entry.member("id"); id != nil && !slices.Contains(openSchemes, entry.Get("scheme").Text()) {
			h.whole(id)
		}
	}
}

func (h hider) data(v *Value, path string, showData bool) {
	node := Locate(path)
	switch {
	case path == "", strings.Contains(path, "/delegation_token/"):
		h.whole(v)
	case holdsConfig(path):
		spans, ok := secretsInConfig(v.Bytes)
		if ok {
			h(v, spans)
		} else {
			h.whole(v)
		}
	case !showData && !node.Holds(v.Bytes):
		h.whole(v)
	}
}

// holdsConfig does not rely on Locate, so that no chroot can uncover a secret.
func holdsConfig(path string) bool {
	return slices.ContainsFunc(entityTypes, func(entity string) bool { return strings.Contains(path, "/config/"+entity+"/") })
}

var quotaNames = []string{"producer_byte_rate", "consumer_byte_rate", "request_percentage", "controller_mutation_rate", "connection_creation_rate"}

// IsHarmless reports whether a value under /config may be shown.
func IsHarmless(name, value string) bool {
	return slices.Contains(quotaNames, name) || redact.IsHarmless(name, []byte(value))
}

// secretsInConfig finds the values to hide in {"version":1,"config":{...}}. It
// reports false for anything of another form.
func secretsInConfig(data []byte) (spans []span, ok bool) {
	if !json.Valid(data) {
		return nil, false
	}
	d := json.NewDecoder(bytes.NewReader(data))
	ok = eachMember(d, func(name string) bool {
		if name == "version" {
			return d.Decode(new(int)) == nil
		}
		return name == "config" && eachMember(d, func(name string) bool {
			var quoted json.RawMessage
			var value string
			if d.Decode(&quoted) != nil || quoted[0] != '"' || json.Unmarshal(quoted, &value) != nil {
				return false
			}
			end := int(d.InputOffset())
			if value != "" && !IsHarmless(name, value) {
				spans = append(spans, span{end - len(quoted) + 1, end - 1})
			}
			return true
		})
	})
	return spans, ok
}

// eachMember reads an object. read must consume each member's value.
func eachMember(d *json.Decoder, read func(name string) bool) bool {
	opening, err := d.Token()
	if err != nil || opening != json.Delim('{') {
		return false
	}
	for d.More() {
		key, err := d.Token()
		name, _ := key.(string)
		if err != nil || !read(name) {
			return false
		}
	}
	_, err = d.Token()
	return err == nil
}

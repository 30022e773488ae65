package explore

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/render"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/output/explore/store"
)

// detailLimits bound what is sent of one event.
type detailLimits struct {
	// values is for each tree, and bytes for each frame.
	values, bytes int
	// consequences counts the events that are drawn from an exchange.
	consequences int
}

var servedLimits = detailLimits{values: 20_000, bytes: 512 << 10, consequences: 200}

// detail is all that is shown of one event.
type detail struct {
	row
	// Fields is the whole event.
	Fields render.Tree `json:"fields"`
	// Meanings explains each of its errors, by name.
	Meanings map[string]string `json:"meanings,omitzero"`
	Request  *message          `json:"request,omitzero"`
	Response *message          `json:"response,omitzero"`
	// Consequences are the events that were drawn from an exchange, such as its
	// errors and records. MoreConsequences is true if they are not all.
	Consequences     []row `json:"consequences,omitzero"`
	MoreConsequences bool  `json:"more_consequences,omitzero"`
}

// message is a request or a response.
type message struct {
	Size   int         `json:"size"`
	Header render.Tree `json:"header"`
	// Body is nil if it does not decode.
	Body *render.Tree `json:"body,omitzero"`
	// Pieces are the bytes that can be shown.
	Pieces []piece `json:"pieces"`
}

type piece struct {
	From int    `json:"from"`
	Hex  string `json:"hex"`
}

func (s *Server) detail(r *http.Request) (*detail, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		return nil, mistake{errors.New("an event's id is a number")}
	}
	return detailOf(s.explorer.newReader(), id, servedLimits)
}

func detailOf(reader *store.Reader, id int64, limits detailLimits) (*detail, error) {
	e, err := reader.Event(id)
	if err != nil {
		return nil, err
	}
	d := &detail{Meanings: meaningsOf(e)}
	d.row, err = rowOf(id, e)
	if err != nil {
		return nil, err
	}
	d.Fields, err = fieldsOf(e, limits.values)
	if err != nil {
		return nil, err
	}
	x, err := reader.Exchange()
	if err != nil {
		return nil, err
	}
	if x != nil {
		d.Request = messageOf(&x.Request, requestHeader, limits)
		d.Response = messageOf(&x.Response, responseHeader, limits)
	}
	if e.Kind == event.Exchange || e.Kind == event.ZooKeeperExchange && e.Xid.Known {
		err = d.addConsequences(reader, e.Conn, e.CorrelationID, e.Xid, limits.consequences)
	}
	return d, err
}

// addConsequences relies on an exchange's events following its own.
func (d *detail) addConsequences(reader *store.Reader, conn uint64, correlationID, xid event.Opt[int32], most int) error {
	for id := d.ID + 1; ; id++ {
		e, err := reader.Event(id)
		switch {
		case err != nil:
			return unlessGone(err)
		case e.Kind == event.Finding, e.Kind == event.Impact:
			continue
		case e.Kind == event.Exchange, e.Kind == event.ZooKeeperExchange:
			return nil
		case e.Conn != conn, e.Xid != xid, e.CorrelationID != correlationID && !e.Forwarded:
			return nil
		case len(d.Consequences) == most:
			d.MoreConsequences = true
			return nil
		}
		consequence, err := rowOf(id, e)
		if err != nil {
			return err
		}
		d.Consequences = append(d.Consequences, consequence)
	}
}

func meaningsOf(e *event.Event) map[string]string {
	meanings := map[string]string{}
	for _, name := range append([]string{e.Error}, e.Errors...) {
		if code, ok := kafka.ErrorCode(name); ok {
			meanings[name] = render.ErrorMeaning(code)
		}
	}
	return meanings
}

func messageOf(f *store.Frame, headerOf func(*store.Frame) []render.Tree, limits detailLimits) *message {
	if len(f.Bytes) == 0 {
		return nil
	}
	var fields []render.Tree
	if f.BodyAt > 0 {
		fields = append(fields, numberAt("size", int64(len(f.Bytes)-wire.PrefixSize), 0, wire.PrefixSize))
	}
	if f.Header != nil {
		fields = append(fields, f.Header.Located(f.Bytes, limits.values).Children...)
	} else {
		fields = append(fields, headerOf(f)...)
	}
	m := &message{Size: len(f.Bytes), Header: render.Tree{Name: "header", Kind: "object", To: f.BodyAt, Children: fields}}
	if f.View != nil {
		m.Body = new(f.View.Located(f.Bytes, limits.values))
	} else if f.Header != nil && f.BodyAt == len(f.Bytes) {
		// ZooKeeper's errors have no body.
		m.Body = &render.Tree{Kind: "object"}
	}
	room := limits.bytes
	for _, span := range f.Kept {
		shown := f.Bytes[span.From:min(span.To, span.From+room)]
		if len(shown) > 0 {
			m.Pieces = append(m.Pieces, piece{span.From, hex.EncodeToString(shown)})
		}
		room -= len(shown)
	}
	return m
}

func numberAt(name string, value int64, from, size int) render.Tree {
	return render.Tree{Name: name, Kind: "number", Value: strconv.FormatInt(value, 10), From: from, To: from + size}
}

func requestHeader(f *store.Frame) []render.Tree {
	const keyAt, versionAt, correlationAt, clientAt = 4, 6, 8, 12
	header, ok := wire.ParseRequestHeader(f.Bytes[wire.PrefixSize:f.BodyAt])
	if !ok {
		return nil
	}
	key := numberAt("api_key", int64(header.Key), keyAt, 2)
	key.Note = kafka.APIName(header.Key)
	fields := []render.Tree{key, numberAt("api_version", int64(header.Version), versionAt, 2), numberAt("correlation_id", int64(header.CorrelationID), correlationAt, 4)}
	if header.ClientID != nil {
		fields = append(fields, render.Tree{Name: "client_id", Kind: "text", Value: string(header.ClientID), From: clientAt, To: clientAt + 2 + len(header.ClientID)})
	}
	return fields
}

func responseHeader(f *store.Frame) []render.Tree {
	if f.BodyAt < wire.PrefixSize+4 {
		return nil
	}
	return []render.Tree{numberAt("correlation_id", int64(wire.Int32(f.Bytes[wire.PrefixSize:])), wire.PrefixSize, 4)}
}

// fieldsOf draws the tree from the event's JSON, so that it has the same names
// in the same order.
func fieldsOf(e *event.Event, limit int) (render.Tree, error) {
	encoded, err := new(event.Encoder).Append(nil, e)
	if err != nil {
		return render.Tree{}, err
	}
	tokens := json.NewDecoder(bytes.NewReader(encoded))
	tokens.UseNumber()
	return treeOf(tokens, &limit), nil
}

// treeOf reads one value of JSON that is known to be valid.
func treeOf(tokens *json.Decoder, room *int) render.Tree {
	*room--
	token, _ := tokens.Token()
	switch value := token.(type) {
	case string:
		return render.Tree{Kind: "text", Value: value}
	case json.Number:
		return render.Tree{Kind: "number", Value: value.String()}
	case bool:
		return render.Tree{Kind: "boolean", Value: strconv.FormatBool(value)}
	case nil:
		return render.Tree{Kind: "null"}
	}
	tree := render.Tree{Kind: "array"}
	if token == json.Delim('{') {
		tree.Kind = "object"
	}
	for tokens.More() {
		var name json.Token
		if tree.Kind == "object" {
			name, _ = tokens.Token()
		}
		child := treeOf(tokens, room)
		child.Name, _ = name.(string)
		if tree.Kind == "array" && *room <= 0 && len(tree.Children) > 0 {
			tree.LeftOut++
		} else {
			tree.Children = append(tree.Children, child)
		}
	}
	_, _ = tokens.Token() // The closing bracket.
	return tree
}

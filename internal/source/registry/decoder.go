// Package registry turns keys and values in a Schema Registry's framing into
// JSON, with schemas from a registry or from files.
package registry

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/bounded"
	"kafkatap/internal/bounded/budget"
)

const (
	// maxNotes keeps data that only looks framed from filling the terminal.
	maxNotes = 20
	maxSides = 10_000
	// decodedBytes is about what a byte costs as a tree of small values, and as its JSON.
	decodedBytes = 64
)

// Options say where schemas come from.
type Options struct {
	// Client is nil without a registry.
	Client *Client
	Files  []File
	// Note is told of each problem once.
	Note func(string)
}

// Decoder is not safe for concurrent use.
type Decoder struct {
	client *Client
	files  *files
	note   func(string)
	said   map[string]bool
	// follower tells when memory is short.
	follower budget.Follower
	// used holds the schemas that have fitted, and hasSubject what the registry said of a side.
	used       map[use]bool
	hasSubject map[side]bool
}

// side is the keys or the values of a topic. part is "key" or "value".
type side struct{ topic, part string }

type use struct {
	side
	id schemaID
}

// schema turns a payload into JSON, unless it does not fit.
type schema func(payload []byte) ([]byte, error)

// NewDecoder reads the files. It makes no connection.
func NewDecoder(options Options) (*Decoder, error) {
	files, err := loadFiles(options.Files)
	if err != nil {
		return nil, err
	}
	return &Decoder{client: options.Client, files: files, note: options.Note, said: map[string]bool{}}, nil
}

// Decode adds the decoded key and value to a record. It may wait for the registry.
func (d *Decoder) Decode(ctx context.Context, e *event.Event) {
	if e.Kind != event.Record && e.Kind != event.Trace {
		return
	}
	if _, due := d.follower.Cutoff(); due && d.client != nil {
		// They are fetched again when they are needed.
		d.client.answers = nil
	}
	if e.Key.Known {
		d.decodePart(ctx, e, "key", bytesOf(e.Key, e.KeyEncoding), &e.DecodedKey, &e.KeySchemaID)
	}
	if e.Value.Known {
		d.decodePart(ctx, e, "value", bytesOf(e.Value, e.ValueEncoding), &e.DecodedValue, &e.SchemaID)
	}
}

func bytesOf(text event.Opt[string], encoding event.Encoding) []byte {
	if encoding != event.EncodingBase64 {
		return []byte(text.Value)
	}
	data, _ := base64.StdEncoding.DecodeString(text.Value) // An edited file's mistake is then data that does not fit.
	return data
}

func (d *Decoder) decodePart(ctx context.Context, e *event.Event, part string, data []byte, decoded *event.Body, id *event.Opt[int32]) {
	s := side{topic: e.Topic, part: part}
	f, isFramed := frameOf(data, e.Headers, part)
	if !isFramed || f.mayBeInteger && !d.expectsSchema(ctx, s, f.id) {
		return
	}
	if len(data) > budget.Large {
		cost := decodedBytes * len(data)
		if !budget.TakeOrCollect(cost) {
			d.say("memory", "memory is short, so the largest records are shown as bytes: "+budget.Advice)
			return
		}
		defer budget.Give(cost)
	}
	text, err := d.decode(ctx, f)
	if err != nil {
		d.explain(e, part, f, err)
		return
	}
	bounded.Put(&d.used, maxSides, use{s, f.id}, true)
	*decoded = event.Body{Saved: text}
	if f.id.guid == "" {
		*id = event.Some(f.id.number)
	}
	// A saved event would be printed as it was read.
	e.Line = ""
}

// expectsSchema reports whether anything but its own bytes says that a key or value is framed.
func (d *Decoder) expectsSchema(ctx context.Context, s side, id schemaID) bool {
	framed, known := d.hasSubject[s]
	if framed || d.used[use{s, id}] || d.files.byID[id] != nil {
		return true
	}
	if known || d.client == nil || s.topic == "" {
		return false
	}
	framed, err := d.client.hasSubject(ctx, s.topic+"-"+s.part)
	if err != nil {
		d.sayDown(err)
		return false
	}
	bounded.Put(&d.hasSubject, maxSides, s, framed)
	return framed
}

// decode prefers a file that was given for the id, then the registry, and then any file that fits.
func (d *Decoder) decode(ctx context.Context, f frame) ([]byte, error) {
	if given := d.files.byID[f.id]; given != nil {
		return apply(given, f.payload)
	}
	if d.client == nil {
		return d.files.guess(f.payload)
	}
	registered, err := d.client.schema(ctx, f.id)
	if err == nil {
		return apply(registered, f.payload)
	}
	text, guessErr := d.files.guess(f.payload)
	if guessErr != nil {
		return nil, err
	}
	if errors.Is(err, errDown) {
		d.sayDown(err)
	}
	return text, nil
}

func apply(s schema, payload []byte) ([]byte, error) {
	text, err := s(payload)
	if err != nil {
		return nil, fmt.Errorf("it does not fit: %w", err)
	}
	return bytes.TrimSpace(text), nil
}

func (d *Decoder) explain(e *event.Event, part string, f frame, err error) {
	if errors.Is(err, errDown) {
		d.sayDown(err)
		return
	}
	if f.mayBeInteger {
		return
	}
	place := e.PartitionName()
	if e.Offset.Known {
		place += fmt.Sprint(" at offset ", e.Offset.Value)
	}
	d.say(f.id.String(), fmt.Sprintf("the %s of %s names schema %s, but %v; it and others like it are shown as bytes", part, place, f.id, err))
}

func (d *Decoder) sayDown(err error) {
	d.say("down", err.Error()+"; records that need it are shown as bytes")
}

func (d *Decoder) say(about, note string) {
	if d.said[about] || len(d.said) > maxNotes && about != "down" {
		return
	}
	d.said[about] = true
	if len(d.said) > maxNotes && about != "down" {
		note = "records of more schemas cannot be decoded, and are shown as bytes"
	}
	d.note(note)
}

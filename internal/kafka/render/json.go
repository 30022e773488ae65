package render

import (
	"cmp"
	"slices"

	"go.uber.org/zap/zapcore"
)

// MarshalJSON writes the body as an object.
func (v *View) MarshalJSON() ([]byte, error) {
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{SkipLineEnding: true})
	line, err := encoder.EncodeEntry(zapcore.Entry{}, []zapcore.Field{{Type: zapcore.InlineMarshalerType, Interface: v.root()}})
	if err != nil {
		return nil, err
	}
	defer line.Free()
	return slices.Clone(line.Bytes()), nil
}

func (n node) MarshalLogObject(enc zapcore.ObjectEncoder) (err error) {
	for child := range n.children {
		switch child.kind {
		case null:
			err = cmp.Or(err, enc.AddReflected(child.name, nil))
		case boolean:
			enc.AddBool(child.name, child.integer != 0)
		case integer:
			enc.AddInt64(child.name, child.integer)
		case float:
			enc.AddFloat64(child.name, child.float)
		case text:
			enc.AddString(child.name, child.text)
		case object:
			err = cmp.Or(err, enc.AddObject(child.name, child))
		case array:
			err = cmp.Or(err, enc.AddArray(child.name, child))
		}
	}
	return err
}

// MarshalLogArray covers the kinds of which Kafka has arrays.
func (n node) MarshalLogArray(enc zapcore.ArrayEncoder) (err error) {
	for item := range n.children {
		switch item.kind {
		case integer:
			enc.AppendInt64(item.integer)
		case text:
			enc.AppendString(item.text)
		default:
			err = cmp.Or(err, enc.AppendObject(item))
		}
	}
	return err
}

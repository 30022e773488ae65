package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"
)

// compactJSON is every JSON Schema's decoder, since its payload is JSON already.
func compactJSON(payload []byte) ([]byte, error) {
	var text bytes.Buffer
	if !utf8.Valid(payload) || json.Compact(&text, payload) != nil {
		return nil, errors.New("it is not JSON")
	}
	return text.Bytes(), nil
}

// marshal writes a decoded value, with the members of objects sorted by name.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// floatValue gives text for what JSON has no number for.
func floatValue(value float64, bits int) any {
	text := strconv.FormatFloat(value, 'g', -1, bits)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return text
	}
	if bits == 32 {
		return float32(value)
	}
	return value
}

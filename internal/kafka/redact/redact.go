// Package redact knows which parts of Kafka's messages are secret.
package redact

import (
	"bytes"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/schema"
)

// Placeholder stands for a secret.
const Placeholder = "[redacted]"

// IsSecret reports whether a member of the struct owner must not be shown.
func IsSecret(owner, member schema.Value) bool {
	switch member.Field.Name {
	case "sasl_auth_bytes", "hmac", "salt", "salted_password":
		return true
	case "request_data", "response_data", "bytes":
		// An Envelope's content may be any message, and a FetchSnapshot's
		// bytes hold the metadata log's configs and credentials.
		return member.Field.Kind == schema.Bytes
	case "value":
		// Requests do not mark sensitive configs, so only known names are shown.
		return member.Field.Kind == schema.String && !member.IsNull() &&
			!IsHarmless(owner.Get("name").Text()+owner.Get("key").Text(), member.Bytes())
	}
	return false
}

// Secrets calls visit with each secret inside a value.
func Secrets(v schema.Value, visit func(secret schema.Value)) {
	if !v.Exists() || v.Field.Kind != schema.Struct {
		return
	}
	for part := range v.All() {
		if !v.IsArray() && IsSecret(v, part) {
			visit(part)
		} else {
			Secrets(part, visit)
		}
	}
}

// Scrubber removes the secrets of a request from its response's error
// messages, where a broker quotes the value that it refused.
type Scrubber struct{ secrets []string }

// NewScrubber collects the secret strings of a request.
func NewScrubber(request schema.Value) Scrubber {
	// Replacing shorter values would garble messages and give them away.
	const shortest, most = 4, 256
	var s Scrubber
	Secrets(request, func(secret schema.Value) {
		if text := bytes.TrimSpace(secret.Bytes()); secret.Field.Kind == schema.String && len(text) >= shortest {
			s.secrets = append(s.secrets, string(text))
			s.secrets = append(s.secrets, quotedParts(string(text), shortest)...)
		}
	})
	if len(s.secrets) > most {
		return ScrubAll()
	}
	slices.SortFunc(s.secrets, func(a, b string) int { return len(b) - len(a) })
	return s
}

// quotedParts returns what a broker quotes singly: the words of a JAAS line,
// or the items of a list.
func quotedParts(value string, shortest int) (words []string) {
	separators := " \t\n=\"';"
	if !strings.Contains(value, "LoginModule") {
		separators = ","
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		word = strings.TrimSpace(word)
		if len(word) >= shortest && word != value {
			words = append(words, word)
		}
	}
	return words
}

// ScrubberFor returns the Scrubber for the response to a request, which is the
// zero Value if it did not decode.
func ScrubberFor(key int16, request schema.Value) Scrubber {
	switch kmsg.Key(key) {
	case kmsg.CreateTopics, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs:
		if !request.Exists() {
			return ScrubAll()
		}
		return NewScrubber(request)
	}
	return Scrubber{}
}

// ScrubAll returns a Scrubber that hides whole messages, for when the secrets
// of the request cannot be known.
func ScrubAll() Scrubber { return Scrubber{secrets: []string{""}} }

// Scrub returns a message without the secrets.
func (s Scrubber) Scrub(message string) string {
	for _, secret := range s.secrets {
		if secret == "" && message != "" {
			return Placeholder
		}
		if secret != "" {
			message = strings.ReplaceAll(message, secret, Placeholder)
		}
	}
	return message
}

// blank is Scrub in place.
func (s Scrubber) blank(message []byte) {
	for _, secret := range s.secrets {
		if secret == "" {
			fill(message)
			return
		}
		copy(message, bytes.ReplaceAll(message, []byte(secret), bytes.Repeat([]byte{Filler}, len(secret))))
	}
}

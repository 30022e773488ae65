package redact

import (
	"bytes"

	"kafkatap/internal/kafka"
)

// IsSecretRecord reports whether a record's value must not be shown even to
// someone who asked for records. Kafka Connect's config topic may have any
// name, so its records are known by their shape.
func IsSecretRecord(topic string, key, value []byte) bool {
	has := func(b []byte, prefix string) bool { return bytes.HasPrefix(b, []byte(prefix)) }
	return topic == kafka.MetadataLogTopic ||
		(has(key, "connector-") || has(key, "task-")) && has(value, `{"properties":`) ||
		string(key) == "session-key" && bytes.Contains(value, []byte(`"algorithm"`))
}

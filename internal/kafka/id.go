package kafka

import "encoding/base64"

// MetadataLogTopic is the KRaft log, which is fetched like a topic but never described.
const MetadataLogTopic = "__cluster_metadata"

// MetadataLogID is the fixed topic id of MetadataLogTopic.
var MetadataLogID = [16]byte{15: 1}

// FormatID writes a UUID the way Kafka's tools do.
func FormatID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// ParseID is the reverse of FormatID.
func ParseID(text string) (id [16]byte, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != len(id) {
		return id, false
	}
	return [16]byte(raw), true
}

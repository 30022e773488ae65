package baseline

import (
	"regexp"
	"strings"

	"kafkatap/internal/analysis/identity"
)

// instancePart matches what differs between the instances of one application:
// a UUID, a pod's two suffixes, a long hexadecimal word, or a number.
var instancePart = regexp.MustCompile(`(?i)\b(` +
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|([bcdf-hj-np-tv-z0-9]{8,10}-)[bcdf-hj-np-tv-z0-9]{5}|[0-9a-f]{8,}|\d+)\b`)

// familyOf returns what the names of an application's instances have in common.
func familyOf(name string) string {
	name = identity.Client{ID: name}.Family().ID
	// An underscore parts words too.
	words := strings.Split(name, "_")
	for i := range words {
		words[i] = instancePart.ReplaceAllString(words[i], "*")
	}
	return strings.Join(words, "_")
}

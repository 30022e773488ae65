package eventlog

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"kafkatap/internal/text"
)

func notUTF8(key string) error { return fmt.Errorf("its %.40q is not UTF-8: %s", key, text.SaveAsUTF8) }

// checkEncoding names the first key of a JSON object whose value is not UTF-8.
// encoding/json would replace the bad bytes and say nothing.
func checkEncoding(object []byte) error {
	if utf8.Valid(object) {
		return nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) == nil {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if !utf8.Valid(fields[key]) {
				return notUTF8(key)
			}
		}
	}
	return fmt.Errorf("it is not UTF-8: %s", text.SaveAsUTF8)
}

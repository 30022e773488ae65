package text

import "time"

// Clock formats times as RFC 3339 with all nine decimals. Formatting is slow,
// so it keeps the part that seldom changes.
type Clock struct {
	second int64
	text   []byte
}

const (
	secondsLayout = "2006-01-02T15:04:05."
	decimals      = 9
)

// Format returns text that is valid until the next call.
func (c *Clock) Format(t time.Time) []byte {
	if second := t.Unix(); second != c.second || c.text == nil {
		c.second = second
		c.text = append(t.UTC().AppendFormat(c.text[:0], secondsLayout), "000000000Z"...)
	}
	digits := c.text[len(c.text)-1-decimals : len(c.text)-1]
	for i, rest := decimals-1, t.Nanosecond(); i >= 0; i, rest = i-1, rest/10 {
		digits[i] = byte('0' + rest%10)
	}
	return c.text
}

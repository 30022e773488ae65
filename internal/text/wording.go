package text

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Counted gives "1 gap" or "1,024 gaps".
func Counted[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Grouped gives "1,024".
func Grouped[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// Listed joins the first few items, and counts the rest.
func Listed(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

package report

import (
	"cmp"
	"slices"
	"strings"

	"kafkatap/internal/bounded/budget"
)

// table is a map with a limit, whose rows keep the order of their arrival.
// When it is full it forgets the quarter that was least recently seen, so that
// a report that has run for months still has room for what is new.
type table[K comparable, V any] struct {
	limit     int
	index     map[K]*row[K, V]
	rows      []*row[K, V]
	next      serial
	forgotten int64
	// lackedMemory is true once the budget has cost it a row.
	lackedMemory bool
	// worth, if set, ranks rows before their age does, and keeps says how in words.
	worth func(V) int
	keeps string
}

// serial is how rows refer to each other. None is 0.
type serial uint32

type row[K comparable, V any] struct {
	key    K
	serial serial
	// seen is in Unix milliseconds. It is forgottenMark once the row is out of
	// its table, which whoever holds a pointer must check with touch.
	seen  int64
	value V
}

const forgottenMark = -1 << 63

// assuredRows are what a table may have however short memory is.
const assuredRows = 1000

func newTable[K comparable, V any](limit int) table[K, V] {
	return table[K, V]{limit: limit, index: map[K]*row[K, V]{}}
}

// touch notes that a row was seen, unless it is nil or has been forgotten.
func (r *row[K, V]) touch(now int64) bool {
	if r == nil || r.seen == forgottenMark {
		return false
	}
	r.seen = now
	return true
}

// get returns a key's row, which it makes if need be.
func (t *table[K, V]) get(key K, now int64) *row[K, V] {
	r := t.index[key]
	if r.touch(now) {
		return r
	}
	if len(t.rows) >= t.limit {
		t.forgetOldest()
	}
	t.next++
	r = &row[K, V]{key: key, serial: t.next, seen: now}
	if len(t.rows) >= assuredRows && t.worth == nil && budget.Full() {
		t.lackedMemory = true
		r.seen = forgottenMark
		return r
	}
	t.index[key] = r
	t.rows = append(t.rows, r)
	return r
}

func (t *table[K, V]) forgetOldest() {
	byAge := slices.Clone(t.rows)
	slices.SortFunc(byAge, func(a, b *row[K, V]) int { return cmp.Or(cmp.Compare(a.seen, b.seen), cmp.Compare(a.serial, b.serial)) })
	if t.worth != nil {
		slices.SortStableFunc(byAge, func(a, b *row[K, V]) int { return cmp.Compare(t.worth(a.value), t.worth(b.value)) })
	}
	for _, r := range byAge[:(len(byAge)+3)/4] {
		r.seen = forgottenMark
		t.forgotten++
	}
	t.remove(func(r *row[K, V]) bool { return r.seen == forgottenMark })
}

// forgetBefore makes room for the budget, and returns how many rows went.
func (t *table[K, V]) forgetBefore(millis int64) int {
	had := len(t.rows)
	if had > assuredRows {
		t.remove(func(r *row[K, V]) bool { return r.seen < millis })
	}
	t.lackedMemory = t.lackedMemory || len(t.rows) < had
	return had - len(t.rows)
}

func (t *table[K, V]) remove(unwanted func(*row[K, V]) bool) {
	t.rows = slices.DeleteFunc(t.rows, func(r *row[K, V]) bool {
		if !unwanted(r) {
			return false
		}
		r.seen = forgottenMark
		if t.index[r.key] == r {
			delete(t.index, r.key)
		}
		return true
	})
}

// has reports whether a row is still in the table, whose serials rise.
func (t *table[K, V]) has(s serial) bool {
	_, found := slices.BinarySearchFunc(t.rows, s, func(r *row[K, V], s serial) int { return cmp.Compare(r.serial, s) })
	return found
}

// copy returns the rows by value. The lists in them are shared, so a list in a
// row is replaced or appended to, and never changed in place.
func (t *table[K, V]) copy() []row[K, V] {
	rows := make([]row[K, V], len(t.rows))
	for i, r := range t.rows {
		rows[i] = *r
	}
	return rows
}

// clip bounds what a name from the wire can cost: it may have 32 KiB.
func clip(text string) string { return clipTo(text, 300) }

func clipTo(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// including returns a short list with an item in it, if there is room.
func including(list []string, item string) []string {
	const most = 16
	if item == "" || len(list) >= most || slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

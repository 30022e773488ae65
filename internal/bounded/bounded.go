// Package bounded keeps a map from growing without limit.
package bounded

// Put sets a key in a map that holds at most limit entries, and makes the map
// if it is nil. A full map is emptied first, so this suits what can be learnt
// again, such as a cache.
func Put[K comparable, V any](m *map[K]V, limit int, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	if len(*m) >= limit {
		if _, present := (*m)[key]; !present {
			clear(*m)
		}
	}
	(*m)[key] = value
}

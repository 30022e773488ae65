// Package conventions holds the tests that check the repository itself: the
// style of its code, and the links and paths in its documents.
package conventions

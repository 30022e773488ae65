// Package keys reads the TLS traffic of processes that the user named or
// started, by taking their connections' current keys.
//
//	jvm, uprobe ── offers ──┐
//	capture ─────────────── gate ── tlsdecrypt ── decode
//
// A process is checked before it is touched, and what is not recognised is refused.
package keys

import (
	"io"

	"kafkatap/internal/source/keys/uprobe"
)

// KernelBytes is what a Watcher may take of memory outside the heap.
const KernelBytes = uprobe.RingBytes

// nextStep ends each refusal.
const nextStep = "To read its TLS another way, use a key log or the proxy (see docs/tls.md)"

// Options configure a Watcher.
type Options struct {
	// Say takes messages for the user, from any goroutine.
	Say func(string)
	// Save, if set, takes a key log of the connections that were opened.
	Save io.Writer
}

// Listed is a process that seems to talk to Kafka.
type Listed struct {
	PID           int
	Name, Runtime string
	Connections   int
	// Obstacle is why attaching cannot work, or nil.
	Obstacle error
}

// Package jvm takes TLS keys from a HotSpot JVM, by loading the agent whose
// source is in agent/. It needs Linux.
package jvm

//go:generate go run ./generate

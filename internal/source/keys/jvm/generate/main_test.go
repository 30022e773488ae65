//go:build integration

package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheJarMatchesItsSource(t *testing.T) {
	want, err := build("../agent")
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../agent.jar")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("agent.jar is stale: with the javac of JDK 17, run go generate ./internal/source/keys/jvm")
	}
}

package main

import (
	"bytes"
	"os"
	"testing"
)

func TestEncoderIsCurrent(t *testing.T) {
	want, err := generate("../event.go")
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../encode.go")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("encode.go differs from event.go: run go generate ./decode/event")
	}
}

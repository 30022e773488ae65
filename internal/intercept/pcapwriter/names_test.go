package pcapwriter

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"testing"

	"github.com/google/gopacket/pcapgo"

	"kafkatap/capture"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/testkit/kafkatest"
)

func TestBrokersAtOneAddressStayApartInEachFile(t *testing.T) {
	r, _ := start(t, Options{RotateBytes: 20 << 10, RotateCount: 10})
	s := kafkatest.NewScene(r)
	one := s.DialName("to-1", "b1.example:443", broker)
	two := s.DialName("to-2", "b2.example:443", broker)
	for range 10 {
		produce(one, make([]byte, 2000))
		produce(two, make([]byte, 2000))
	}
	r.Close()

	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(r.options.Path), "*"))
	if len(paths) < 3 {
		t.Fatalf("only %d files", len(paths))
	}
	for _, path := range paths {
		got := map[string]string{}
		tracker := track.New(event.Func(func(e *event.Event) {
			if e.API == "Produce" {
				got[e.ClientID] = e.BrokerName()
			}
		}), track.Options{})
		tracker.KnowBroker("a", 1, "b1.example", 443)
		tracker.KnowBroker("a", 2, "b2.example", 443)
		if _, err := capture.Read(t.Context(), []string{path}, decode.New(tracker.Handler(), decode.Options{}), capture.Options{}); err != nil {
			t.Fatal(err)
		}
		if want := map[string]string{"to-1": "broker 1", "to-2": "broker 2"}; !maps.Equal(got, want) {
			t.Errorf("%s: got %v", filepath.Base(path), got)
		}
		expectAnotherReaderAccepts(t, path)
	}
}

func expectAnotherReaderAccepts(t *testing.T, path string) {
	t.Helper()
	reader, err := pcapgo.NewNgReader(bytes.NewReader(contents(t, path)), pcapgo.DefaultNgReaderOptions)
	for err == nil {
		_, _, err = reader.ReadPacketData()
	}
	if !errors.Is(err, io.EOF) {
		t.Errorf("%s: %v", filepath.Base(path), err)
	}
}

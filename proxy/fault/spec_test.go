package fault

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
	"kafkatap/proxy"
)

// hits marks which of n requests, a second apart, a schedule hits.
func hits(spec string, n int) string {
	s := must(parse("disconnect," + spec)).schedule
	start, marks := s.start, ""
	for i := range n {
		if s.fires(start.Add(time.Duration(i) * time.Second)) {
			marks += "x"
		} else {
			marks += "."
		}
	}
	return marks
}

func TestSchedules(t *testing.T) {
	for spec, want := range map[string]string{
		"count=2":           "xx......",
		"after=3,count=2":   "...xx...",
		"for=3s":            "xxx.....",
		"after=2s,for=3s":   "..xxx...",
		"after=4,for=2.5s":  "....xx..",
		"rate=0":            "........",
		"after=5s,rate=1.0": ".....xxx",
	} {
		equal(t, spec, hits(spec, 8), want)
	}
	seeded := hits("rate=0.25,seed=7", 1000)
	if n := strings.Count(seeded, "x"); n < 200 || n > 300 || seeded != hits("rate=0.25,seed=7", 1000) || seeded == hits("rate=0.25,seed=8", 1000) {
		t.Errorf("a quarter of 1000 is %d, or the seed does not decide which", n)
	}
}

var badSpecs = map[string]string{
	"":                             "neither a fault",
	"api=Produce":                  "names no fault",
	"delay=1s,disconnect":          "two faults",
	"delay=5":                      "wants a time",
	"disconnect=3":                 "takes no value",
	"error=NOPE,api=Produce":       "not a Kafka error",
	"error=NONE,api=Produce":       "not a Kafka error",
	"error=6":                      "add api=",
	"error=6,api=DescribeConfigs":  "cannot make an error response",
	"disconnect,api=Prodce":        "an API's name",
	"disconnect,rate=NaN":          "from 0 to 1",
	"disconnect,count=0":           "from 1 up",
	"disconnect,topics=orders":     "nor a scope",
	"max-version=7":                "with its API",
	"max-version=0.9.0":            "no ApiVersions",
	"max-version=2.8,topic=orders": "names no topic",
}

func TestBadSpecsAreExplained(t *testing.T) {
	for spec, want := range badSpecs {
		if _, err := parse(spec); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for spec := range badSpecs {
		f.Add(spec)
	}
	f.Add("error=6,api=Produce,topic=orders,partition=1,broker=2,rate=0.5,after=1s,for=1m,seed=3")
	f.Fuzz(func(t *testing.T, spec string) {
		if fault, err := parse(spec); err == nil && fault.action == nil {
			t.Error("no action, and no error")
		}
	})
}

// No pair of byte streams may crash or wedge a connection.
func FuzzConn(f *testing.F) {
	for req, resp := range kafkatest.EveryExchange(1) {
		if req.Key() < 4 && req.GetVersion()%4 == 1 {
			f.Add(kafkatest.RequestFrame(req, 1, "app"), kafkatest.ResponseFrame(resp, 1))
		}
	}
	f.Fuzz(func(t *testing.T, requests, responses []byte) {
		near, far := net.Pipe()
		faults := injectorWith("error=6,api=Produce,api=Fetch,api=Metadata,api=ListOffsets,api=JoinGroup,rate=0.9", "max-version=2.8")
		c := must(faults.Hook(context.Background(), &proxy.Link{Conn: near, Note: func(stream.Note) {}}))
		go func() { _, _ = io.Copy(io.Discard, far) }()
		go func() {
			_, _ = c.Write(requests)
			_, _ = far.Write(responses)
			far.Close()
		}()
		timer := time.AfterFunc(time.Minute, func() { t.Error("wedged"); c.Close() })
		defer timer.Stop()
		_, _ = io.Copy(io.Discard, c)
		c.Close()
	})
}

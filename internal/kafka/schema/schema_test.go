package schema

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
	"kafkatap/internal/testkit/kafkatest"
)

func layoutOf(m kafkatest.Message) *Layout {
	if m.IsResponse {
		return Response(m.Key, m.Version)
	}
	return Request(m.Key, m.Version)
}

func TestTableCoversTheNamedAPIs(t *testing.T) {
	if got := int16(len(APIs()) - 1); got != kafka.MaxKey {
		t.Errorf("the table ends at key %d, the names at %d", got, kafka.MaxKey)
	}
}

func TestEveryLayoutFitsWhatKmsgEncodes(t *testing.T) {
	for m := range kafkatest.EveryMessage(1) {
		l := layoutOf(m)
		if _, err := l.Check(m.Body); err != nil {
			t.Errorf("%v: %v", m, err)
		}
		if _, err := l.Check(append(slices.Clone(m.Body), 0)); err == nil || err.Offset != len(m.Body) {
			t.Errorf("%v with a byte too many: %v", m, err)
		}
		for cut := range len(m.Body) {
			if _, err := l.Check(m.Body[:cut]); err == nil {
				t.Fatalf("%v passes when cut at %d", m, cut)
			}
			if !l.Weigh(m.Body[:cut], len(m.Body)).Fits {
				t.Fatalf("%v: its first %d bytes do not fit", m, cut)
			}
		}
	}
}

func recordsIn(v Value) (all [][]byte) {
	if v.Field.Kind == Records {
		return [][]byte{append([]byte{}, v.Bytes()...)}
	}
	for child := range v.All() {
		all = append(all, recordsIn(child)...)
	}
	return all
}

// follow feeds a cursor in pieces, and returns the records and the tail.
func follow(l *Layout, body []byte, piece int) (records [][]byte, tail []byte, stop Stop) {
	var c Cursor
	c.Reset(l)
	for {
		n, stop := c.Advance(body[:min(piece, len(body))])
		body = body[n:]
		switch {
		case stop == AtRecords && c.RecordsSize <= len(body):
			records, body = append(records, body[:c.RecordsSize]), body[c.RecordsSize:]
		case stop != NeedMore || len(body) == 0:
			return records, body, stop
		}
	}
}

func TestCursorFindsRecordsAndTail(t *testing.T) {
	for m := range kafkatest.EveryMessage(2) {
		l := layoutOf(m)
		for _, piece := range []int{1, 7, len(m.Body) + 1} {
			records, tail, stop := follow(l, m.Body, piece)
			r := Reader{Rest: tail, Flexible: l.Flexible}
			r.SkipTags()
			if stop != AtTail || r.Failed || len(r.Rest) > 0 || !slices.EqualFunc(records, recordsIn(l.Root(m.Body)), bytes.Equal) {
				t.Fatalf("%v in pieces of %d: stop %d, tail %x, %d records fields", m, piece, stop, tail, len(records))
			}
		}
	}
}

func TestErrorNamesOffsetAndField(t *testing.T) {
	request := kmsg.ListOffsetsRequest{Version: 1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: "a"}, {Topic: "b"}}}
	body := request.AppendTo(nil)
	body[len(body)-1] = 9
	_, err := Request(request.Key(), 1).Check(body)
	want := &Error{Offset: len(body) - 4, Field: "topics[1].partitions", Problem: "a length is more than the bytes that remain"}
	if !reflect.DeepEqual(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestValuesAndUnknownTags(t *testing.T) {
	response := kmsg.MetadataResponse{Version: 12, ThrottleMillis: 7, Topics: []kmsg.MetadataResponseTopic{{
		Topic: new("orders"), Partitions: []kmsg.MetadataResponseTopicPartition{{ErrorCode: 5, ISR: []int32{3, 1}}},
	}}}
	response.UnknownTags.Set(9, []byte("kept"))
	body, l := response.AppendTo(nil), Response(response.Key(), 12)
	if summary, err := l.Check(body); err != nil || summary != (Summary{HasError: true, HasThrottle: true, ThrottleMillis: 7, Elements: 3, Numbers: 2}) {
		t.Fatalf("summary %+v, error %v", summary, err)
	}
	var got []string
	for topic := range l.Root(body).Get("topics").All() {
		for partition := range topic.Get("partitions").All() {
			got = append(got, fmt.Sprint(topic.Get("topic").Text(), partition.Get("isr").Int32s()))
		}
	}
	for member := range l.Root(body).All() {
		if member.IsUnknownTag() {
			got = append(got, fmt.Sprintf("%d=%s", member.Field.Tag, member.Bytes()))
		}
	}
	if text := strings.Join(got, " "); text != "orders[3 1] 9=kept" || !l.Root(body).Get("cluster_id").IsNull() {
		t.Errorf("got %q", text)
	}
}

func agree(t *testing.T, l *Layout, body []byte) {
	t.Helper()
	s := skipper{flexible: l.Flexible}
	if end, err := s.members(&l.root, body, 0), l.explain(body); (end == len(body)) != (err == nil) {
		t.Fatalf("%x: the skipper ends at %d of %d, and the walker says %v", body, end, len(body), err)
	}
}

func TestSkipperAndWalkerAgreeOnDamagedBodies(t *testing.T) {
	for m := range kafkatest.EveryMessage(4) {
		for at, whole := range m.Body {
			for _, m.Body[at] = range []byte{0, 1, 2, 0x7f, 0x80, 0xff, whole} {
				agree(t, layoutOf(m), m.Body)
			}
		}
	}
}

func FuzzBody(f *testing.F) {
	for m := range kafkatest.EveryMessage(3) {
		if m.Key < 4 {
			f.Add(m.Key, m.Version, m.IsResponse, m.Body)
		}
	}
	f.Fuzz(func(t *testing.T, key, version int16, isResponse bool, body []byte) {
		l := layoutOf(kafkatest.Message{Key: key, Version: version, IsResponse: isResponse})
		if l == nil {
			return
		}
		l.Weigh(body, len(body)+int(version))
		agree(t, l, body)
		records, _, stop := follow(l, body, 3)
		if _, err := l.Check(body); err == nil && (stop != AtTail || len(records) != len(recordsIn(l.Root(body)))) {
			t.Errorf("Check passes, but the cursor stops with %d after %d records fields", stop, len(records))
		}
	})
}

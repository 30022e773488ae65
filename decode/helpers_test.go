package decode_test

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
)

const (
	client = decode.Dialer
	broker = decode.Listener
)

var addrs = [2]netip.AddrPort{netip.MustParseAddrPort("10.0.0.1:5000"), netip.MustParseAddrPort("10.0.0.2:7000")}

// step is some bytes from one side or, if there are none, a hole.
type step struct {
	from decode.Side
	data []byte
	hole int64
}

// transcript records what a decoder finds, a line each.
type transcript struct {
	lines []string
	// exact adds sizes and checksums.
	exact bool
}

func (tr *transcript) handler() decode.Handler {
	return decode.Handler{
		Exchange: func(x *decode.Exchange) {
			line := fmt.Sprintf("%s %d/%d #%d", x.Outcome, x.APIKey, x.APIVersion, x.CorrelationID)
			if x.Request.Partial || x.Response.Partial {
				line += " partial"
			}
			if tr.exact {
				line += fmt.Sprint(" ", x.Conn.Client, x.ClientID, x.Request.Size, x.Response.Size, crc32.ChecksumIEEE(x.Request.Raw), crc32.ChecksumIEEE(x.Response.Raw))
			}
			tr.lines = append(tr.lines, line)
		},
		Notice: func(n *decode.Notice) {
			switch n.Kind {
			case decode.Gap:
				tr.lines = append(tr.lines, fmt.Sprintf("gap %s %d", n.Cause, n.Bytes))
			case decode.Unframed:
				tr.lines = append(tr.lines, "unframed")
			case decode.Token:
				tr.lines = append(tr.lines, fmt.Sprintf("token %d", len(n.Token)))
			}
		},
	}
}

func play(d *decode.Decoder, fromStart bool, steps []step) {
	at := decode.Mark{Time: time.Unix(1, 0)}
	s := d.Open(decode.Info{Addrs: addrs, FromStart: fromStart}, at)
	for _, next := range steps {
		if next.data == nil {
			s.Gap(next.from, next.hole, stream.PacketLoss, at)
		} else {
			s.Data(next.from, next.data, at)
		}
	}
	s.Close(decode.End{How: stream.Abandoned}, at)
}

func split(steps []step, size func() int) (pieces []step) {
	for _, s := range steps {
		if s.data == nil {
			pieces = append(pieces, s)
		}
		for rest := s.data; len(rest) > 0; {
			n := min(len(rest), size())
			pieces, rest = append(pieces, step{from: s.from, data: rest[:n]}), rest[n:]
		}
	}
	return pieces
}

// expect plays a conversation whole and byte by byte.
func expect(t *testing.T, options decode.Options, fromStart bool, steps []step, want ...string) {
	t.Helper()
	for name, input := range map[string][]step{"whole": steps, "byte by byte": split(steps, func() int { return 1 })} {
		var got transcript
		play(decode.New(got.handler(), options), fromStart, input)
		if !slices.Equal(got.lines, want) {
			t.Errorf("%s:\n%s\nwant:\n%s", name, strings.Join(got.lines, "\n"), strings.Join(want, "\n"))
		}
	}
}

func ask(request kmsg.Request, id int32) step {
	return step{from: client, data: kafkatest.RequestFrame(request, id, "app")}
}

func answer(response kmsg.Response, id int32) step {
	return step{from: broker, data: kafkatest.ResponseFrame(response, id)}
}

func beat(id int32) step {
	return ask(&kmsg.HeartbeatRequest{Version: 4, Group: "workers", MemberID: "one"}, id)
}

func beaten(id int32) step { return answer(&kmsg.HeartbeatResponse{Version: 4}, id) }

func produce(version, acks int16, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: acks, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}},
	}}}
}

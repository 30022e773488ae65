package redact

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

const secret = "hunter2-hunter2"

func frames(request kmsg.Request, response kmsg.Response) (asked, answered []byte) {
	return kafkatest.RequestFrame(request, 7, "app")[4:], kafkatest.ResponseFrame(response, 7)[4:]
}

func bodies(t *testing.T, request, response []byte) (asked, answered schema.Value) {
	t.Helper()
	h, _ := wire.ParseRequestHeader(request)
	size, _ := wire.ResponseHeaderSize(response, h.Key, h.Version)
	both := []wire.Body{wire.RequestBody(request, h.Size, h.Key, h.Version), wire.ResponseBody(response, size, h.Key, h.Version)}
	for _, b := range both {
		if _, err := b.Check(); err != nil {
			t.Fatalf("%s v%d no longer decodes: %v", kafka.APIName(h.Key), h.Version, err)
		}
	}
	return both[0].Root(), both[1].Root()
}

func TestEveryMessageLosesItsSecretsAndStillDecodes(t *testing.T) {
	found := 0
	for request, response := range kafkatest.EveryExchange(1) {
		if request.Key() == kmsg.StopReplica.Int16() {
			continue // kmsg misorders one version.
		}
		q, r := frames(request, response)
		b := Blanker{Payloads: true}
		b.Response(r, b.Request(q))
		asked, answered := bodies(t, q, r)
		for _, body := range []schema.Value{asked, answered} {
			Secrets(body, func(s schema.Value) {
				found++
				if len(bytes.Trim(s.Bytes(), "*")) > 0 {
					t.Errorf("%s keeps %s: %q", kafka.APIName(request.Key()), s.Field.Name, s.Bytes())
				}
			})
		}
	}
	if found < 100 {
		t.Errorf("only %d secrets were looked at", found)
	}
}

func refusedConfig() (request, response []byte) {
	return frames(&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{Configs: []kmsg.AlterConfigsRequestResourceConfig{
		{Name: "ssl.key.password", Value: new("first," + secret)}, {Name: "retention.ms", Value: new("86400")},
	}}}}, &kmsg.AlterConfigsResponse{Resources: []kmsg.AlterConfigsResponseResource{{ErrorCode: 40, ErrorMessage: new("Invalid value " + secret + " here")}}})
}

func TestQuotedSecretsAreBlankedInsideAnEnvelopeToo(t *testing.T) {
	q, r := refusedConfig()
	outerQ, outerR := frames(&kmsg.EnvelopeRequest{RequestData: q}, &kmsg.EnvelopeResponse{ResponseData: r})
	for _, pair := range [][2][]byte{{q, r}, {outerQ, outerR}} {
		Blanker{}.Response(pair[1], Blanker{}.Request(pair[0]))
		bodies(t, pair[0], pair[1])
		all := string(pair[0]) + string(pair[1])
		if strings.Contains(all, secret) || !strings.Contains(all, "86400") || !strings.Contains(all, "Invalid value *************** here") {
			t.Errorf("got %q", all)
		}
	}
}

func TestAResponseWithoutItsRequestLosesItsMessages(t *testing.T) {
	for _, asked := range []Asked{{Key: kmsg.AlterConfigs.Int16()}, Unknown} {
		_, r := refusedConfig()
		(Blanker{}).Response(r, asked)
		if bytes.Contains(r, []byte(secret)) {
			t.Errorf("got %q", r)
		}
	}
}

func TestABodyThatDoesNotDecodeKeepsOnlyItsHeader(t *testing.T) {
	q, _ := refusedConfig()
	q = q[:len(q)-1]
	(Blanker{}).Request(q)
	if !bytes.HasSuffix(bytes.TrimRight(q, "*"), []byte("app")) {
		t.Errorf("got %q", q)
	}
}

func TestTokensKeepTheUser(t *testing.T) {
	for token, want := range map[string]string{
		"\x00alice\x00pw":                    "\x00alice\x00**",
		"n,,n=bob,r=abc":                     "n,,n=bob,*****",
		"c=biws,r=a,p=b":                     "**************",
		"n,a=eve,\x01auth=Bearer x,n=y,\x01": "n,a=eve,********************",
		"\x60\x82\x00a\x00b":                 "******",
	} {
		got := []byte(token)
		BlankToken(got, false)
		if string(got) != want {
			t.Errorf("%q became %q, not %q", token, got, want)
		}
	}
	final := []byte("v=abc")
	BlankToken(final, true)
	if string(final) != "v=***" {
		t.Errorf("got %q", final)
	}
}

func fetched(id [16]byte, batches []byte) []byte {
	return kafkatest.ResponseFrame(&kmsg.FetchResponse{Version: 13, Topics: []kmsg.FetchResponseTopic{
		{TopicID: id, Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: batches}}},
	}}, 7)[4:]
}

func compact(texts ...string) (b []byte) {
	for _, text := range texts {
		b = append(append(b, byte(len(text)+1)), text...)
	}
	return b
}

func TestTheMetadataLogLosesOnlyItsSecrets(t *testing.T) {
	log := func(hidden string) []byte {
		return kafkatest.Batch(0,
			slices.Concat([]byte{1, configRecord, 0, 4}, compact("1", "ssl.key.password", hidden), []byte{0}),
			slices.Concat([]byte{1, configRecord, 0, 2}, compact("orders", "retention.ms", "86400"), []byte{0}),
			slices.Concat([]byte{1, scramCredentialRecord, 0}, compact("alice"), []byte{1}, compact(hidden, hidden, hidden), []byte{0, 0, 16, 0, 0}),
			slices.Concat([]byte{1, delegationTokenRecord, 0}, []byte(hidden)),
			slices.Concat([]byte{1, 2, 0}, compact("payments")))
	}
	got := fetched(kafka.MetadataLogID, log(secret))
	Blanker{Payloads: true}.Response(got, Asked{Key: 1, Version: 13})
	if want := fetched(kafka.MetadataLogID, log(strings.Repeat("*", len(secret)))); !bytes.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestPayloadsAreBlankedOnlyWhenAsked(t *testing.T) {
	batch := kafkatest.Batch(0, []byte(secret), []byte("more"))
	message := (&kmsg.MessageV1{Magic: 1, Key: []byte(secret), Value: []byte(secret)}).AppendTo(nil)
	binary.BigEndian.PutUint32(message[8:], uint32(len(message)-12))
	binary.BigEndian.PutUint32(message[12:], crc32.ChecksumIEEE(message[16:]))
	for payloads, want := range map[bool]int{false: 4, true: 0} {
		frame := fetched([16]byte{1}, slices.Concat(message, batch, batch[:len(batch)-1]))
		(Blanker{Payloads: payloads}).Response(frame, Asked{Key: 1, Version: 13})
		if bytes.Count(frame, []byte(secret)) != want {
			t.Errorf("payloads %t: got %q", payloads, frame)
		}
	}
}

func FuzzBlank(f *testing.F) {
	q, r := refusedConfig()
	f.Add(q, r)
	q, r = frames(&kmsg.EnvelopeRequest{RequestData: q}, &kmsg.EnvelopeResponse{ResponseData: r})
	f.Add(q, r)
	for _, id := range [][16]byte{kafka.MetadataLogID, {1}} {
		f.Add(kafkatest.RequestFrame(&kmsg.FetchRequest{Version: 13}, 7, "")[4:], fetched(id, kafkatest.Batch(0, []byte{1, configRecord, 0, 4, 1, 1, 1, 0})))
	}
	f.Fuzz(func(t *testing.T, request, response []byte) {
		request, response = slices.Clone(request), slices.Clone(response)
		decoded := opens(request)
		b := Blanker{Payloads: true}
		b.Response(response, b.Request(request))
		if decoded && !opens(request) {
			t.Errorf("no longer decodes: %q", request)
		}
	})
}

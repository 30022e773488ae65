package render

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

func TestBeginningReachesIntoTheBrokenItem(t *testing.T) {
	request := kmsg.FetchRequest{Version: 12, Topics: []kmsg.FetchRequestTopic{
		{Topic: "first"}, {Topic: "second", Partitions: []kmsg.FetchRequestTopicPartition{{Partition: 7}}},
	}}
	raw := request.AppendTo(nil)
	view, _ := Beginning(wire.RequestBody(raw[:strings.Index(string(raw), "second")+13], 0, 1, 12))
	if got := view.String(); !strings.HasSuffix(got, "topics=[{topic=first}, {topic=second, partitions=[{partition=7}]}]") {
		t.Errorf("got %s", got)
	}
}

func FuzzBeginning(f *testing.F) {
	for m := range kafkatest.EveryMessage(1) {
		if m.Version == 1 && m.IsResponse {
			f.Add(m.Key, m.Version, m.Body[:len(m.Body)*2/3])
		}
	}
	f.Fuzz(func(_ *testing.T, key, version int16, raw []byte) {
		for _, b := range []wire.Body{wire.RequestBody(raw, 0, key, version), wire.ResponseBody(raw, 0, key, version)} {
			if view, ok := Beginning(b); ok {
				view.Tree(func(string) {})
			}
		}
	})
}

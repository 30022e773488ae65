package fault

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestFaultsComeAndGoOnAnOpenConnection(t *testing.T) {
	bubble(t, "only the removed fault ends", func(t *testing.T) {
		r := newRig(t)
		write := func() string { return codes(r.ask(produce("orders", -1, 0), produce("other", -1, 0))...) }
		equal(t, "before", write(), "[[0] [0]]")
		remove := must(r.injector.Add("error=6,api=Produce,topic=orders"))
		must(r.injector.Add("error=19,api=Produce,topic=other"))
		equal(t, "during", write(), "[[6] [19]]")
		remove()
		remove()
		equal(t, "after", write(), "[[0] [19]]")
	})
	bubble(t, "a refused batch is not overtaken after the fault", func(t *testing.T) {
		r := newRig(t)
		remove := must(r.injector.Add("error=6,api=Produce"))
		equal(t, "during", codes(r.ask(produce("orders", 0, 0))...), "[[6]]")
		remove()
		equal(t, "after", codes(r.ask(produce("orders", 1, 0), produce("orders", 0, 0), produce("orders", 1, 0))...), "[[6] [0] [0]]")
	})
	bubble(t, "a fetch session began before the fault", func(t *testing.T) {
		r := newRig(t)
		r.ask(&kmsg.FetchRequest{Version: 12, Topics: []kmsg.FetchRequestTopic{{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{{Partition: 3}}}}})
		must(r.injector.Add("error=6,api=Fetch,topic=orders"))
		equal(t, "codes", codes(r.ask(&kmsg.FetchRequest{Version: 12, SessionID: 1, SessionEpoch: 1})...), "[[6]]")
	})
}

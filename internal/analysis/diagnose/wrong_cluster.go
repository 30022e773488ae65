package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/progress"
	"kafkatap/internal/analysis/state"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
)

// Once is a finding: the client now reads and writes other data.
var _ = register[wrongCluster](kind{
	name: "wrong_cluster", level: event.Error, rank: ofNetwork,
	when:   "Another cluster answers at a known address.",
	events: []event.Kind{event.ClusterChange},
	apis:   []int16{kafka.Produce},
})

type wrongCluster struct{ base }

type strayClient struct {
	finding
	previous string
	// written counts the records that went to the other cluster.
	written int64
}

var strayOf = state.NewSlot[*state.Client, *strayClient]()

func (x *wrongCluster) observe(e *event.Event, c *state.Conn) {
	if e.Kind == event.Exchange {
		if s := strayOf.Value(c.Client); s != nil && s.cluster == c.Cluster && len(e.Errors) == 0 {
			s.written += e.Records.Value
			s.last = x.At
		}
		return
	}
	s := open[strayClient](&x.base, e.PreviousClusterID, e)
	s.noteClient(e)
	s.previous = e.PreviousClusterID
	*strayOf.Of(c.Client) = s
}

func (x *wrongCluster) explain(i *progress.Impact, _ *progress.Sign) incident {
	s := strayOf.Value(i.Client)
	if s == nil || s.first > i.Last+state.DetectionTime {
		return nil
	}
	return s
}

func (s *strayClient) review() {
	s.raise()
	s.finding.review()
}

func (s *strayClient) describe() (msg, advice string) {
	var ids []int32
	for _, a := range s.cluster.Advertised {
		ids = append(ids, a.BrokerID)
	}
	return sentences(
			fmt.Sprintf("%s led %s from cluster %s into cluster %s%s", s.origin.Broker, s.clients, s.previous, s.cluster.ID, when(len(ids) > 0, ", which has "+brokerNames(ids))),
			when(s.written > 0, "It went on to write "+text.Counted(s.written, "record")+" there")),
		"Unless the cluster was made again or switched on purpose, the address has been reused. Restart the client, look for its records in the other cluster, " +
			"and give each cluster names, certificates or credentials of its own."
}

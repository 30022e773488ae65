package track

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

func (t *Tracker) findCoordinator() {
	const groupCoordinator, transactionCoordinator = 0, 1
	request, response := parse[*kmsg.FindCoordinatorRequest, *kmsg.FindCoordinatorResponse](t)
	isTransaction := request.CoordinatorType == transactionCoordinator
	if !isTransaction && request.CoordinatorType != groupCoordinator {
		return
	}
	name := func(s *event.Subject, key string) {
		if isTransaction {
			s.TransactionalID = key
		} else {
			s.Group = key
		}
	}
	name(&t.call.event.Subject, request.CoordinatorKey)
	if len(request.CoordinatorKeys) == 1 {
		name(&t.call.event.Subject, request.CoordinatorKeys[0])
	}
	if response == nil {
		return
	}
	if response.Version < 4 {
		response.Coordinators = []kmsg.FindCoordinatorResponseCoordinator{{
			Key: request.CoordinatorKey, NodeID: response.NodeID, Host: response.Host, Port: response.Port, ErrorCode: response.ErrorCode,
		}}
	}
	for _, found := range response.Coordinators {
		if found.ErrorCode != 0 || found.NodeID < 0 {
			continue
		}
		if t.call.conn.endpoint.cluster != nil || len(t.clusters) == 1 {
			t.locate(t.call.conn.cluster, found.NodeID, found.Host, found.Port)
		}
		g := t.group(groupKey{found.Key, isTransaction})
		previous := g.coordinator
		g.coordinator = event.Some(found.NodeID)
		if previous.Known && previous != g.coordinator {
			e := t.begin(event.CoordinatorChange, event.Info)
			name(&e.Subject, found.Key)
			e.PreviousCoordinator = previous
			e.Coordinator = g.coordinator
			t.send()
		}
	}
}

package track

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/event"
)

// The types of coordinator that are followed.
const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

func setCoordinatorKey(s *event.Subject, coordinatorType int8, key string) {
	switch coordinatorType {
	case groupCoordinator:
		s.Group = key
	case transactionCoordinator:
		s.TransactionalID = key
	}
}

func describeFindCoordinator(x *exchange) {
	request, _ := parse[*kmsg.FindCoordinatorRequest, *kmsg.FindCoordinatorResponse](x)
	key := request.CoordinatorKey
	if len(request.CoordinatorKeys) == 1 {
		key = request.CoordinatorKeys[0]
	}
	setCoordinatorKey(&x.event.Subject, request.CoordinatorType, key)
}

func (gs *groups) followCoordinators(x *exchange) {
	request, response := parse[*kmsg.FindCoordinatorRequest, *kmsg.FindCoordinatorResponse](x)
	isTransaction := request.CoordinatorType == transactionCoordinator
	if response == nil || !isTransaction && request.CoordinatorType != groupCoordinator {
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
		if x.conn.peer.IsClusterCertain() {
			x.conn.peer.Locate(found.NodeID, found.Host, found.Port)
		}
		g := gs.getKey(x, groupKey{x.cluster(), found.Key, isTransaction})
		previous := g.coordinator
		g.coordinator = event.Some(found.NodeID)
		if previous.Known && previous != g.coordinator {
			e := x.begin(event.CoordinatorChange, event.Info)
			setCoordinatorKey(&e.Subject, request.CoordinatorType, found.Key)
			e.PreviousCoordinator = previous
			e.Coordinator = g.coordinator
			x.send()
		}
	}
}

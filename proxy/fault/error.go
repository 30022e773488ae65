package fault

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
)

// refusal answers with an error code, for work that the broker is never given.
type refusal struct {
	name string
	code int16
}

// separable lists the APIs whose topics and partitions succeed or fail one by
// one, so that the chosen ones can be cut out of the request.
var separable = []kmsg.Key{
	kmsg.Produce, kmsg.ListOffsets, kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.DeleteRecords,
	kmsg.OffsetForLeaderEpoch, kmsg.DescribeProducers, kmsg.CreateTopics, kmsg.CreatePartitions,
}

func newRefusal(value string, s *scope) (action, error) {
	r, err := errorNamed(value)
	if err != nil {
		return nil, err
	}
	if len(s.apis) == 0 {
		return nil, errors.New("error needs to know which requests to refuse: add api=Produce, for example")
	}
	for _, key := range s.apis {
		topLevel := field(reflect.ValueOf(kmsg.ResponseForKey(key)).Elem(), "ErrorCode").IsValid()
		if !topLevel && !slices.Contains(separable, kmsg.Key(key)) {
			return nil, fmt.Errorf("kafkatap cannot make an error response for %s: try disconnect", kafka.APIName(key))
		}
	}
	return r, nil
}

func errorNamed(name string) (refusal, error) {
	code, ok := kafka.ErrorCode(strings.ToUpper(name))
	if n, err := strconv.ParseInt(name, 10, 16); err == nil {
		code = int16(n)
		ok = true
	}
	if !ok || code == 0 {
		return refusal{}, fmt.Errorf("%q is not a Kafka error: give a name such as NOT_LEADER_OR_FOLLOWER, or its number", name)
	}
	return refusal{kafka.ErrorName(code), code}, nil
}

// byPartition reports whether the error goes on topics and partitions.
func (r refusal) byPartition(req kmsg.Request) bool {
	switch req := req.(type) {
	case *kmsg.FetchRequest:
		return r.code != kerr.FetchSessionIDNotFound.Code && r.code != kerr.InvalidFetchSessionEpoch.Code &&
			r.code != kerr.FetchSessionTopicIDError.Code
	case *kmsg.MetadataRequest:
		return r.code != kerr.RebootstrapRequired.Code
	case *kmsg.AddPartitionsToTxnRequest:
		return req.Version < 4
	}
	return slices.Contains(separable, kmsg.Key(req.Key()))
}

func (r refusal) fits(x *exchange) bool {
	switch {
	case x.settled || x.request == nil:
		return false
	case r.byPartition(x.request):
		return len(x.subjects) > 0
	}
	return carries(x.request, func(resp kmsg.Response) { r.refuseWhole(x.request, resp) })
}

func (r refusal) inject(x *exchange, f *fault) string {
	x.settled = true
	if !r.byPartition(x.request) {
		x.forward = nil
		x.answer = x.request.ResponseKind()
		r.refuseWhole(x.request, x.answer)
		return fmt.Sprintf("answered %s with %s", x.api(), r.name)
	}
	codes := map[subject]int16{}
	var chosen []subject
	for _, s := range x.subjects {
		if f.scope.chooses(s) {
			codes[s] = r.code
			chosen = append(chosen, s)
		} else if x.head.Key == int16(kmsg.AddPartitionsToTxn) {
			codes[s] = kerr.OperationNotAttempted.Code
		}
	}
	switch x.request.(type) {
	case *kmsg.FetchRequest, *kmsg.MetadataRequest:
		// Reading changes nothing, and cutting partitions out of a Fetch
		// would leave client and broker with different sessions.
		x.edits = append(x.edits, func(resp kmsg.Response) { setErrors(resp, chosen, codes) })
	default:
		x.injector.rememberRefused(x, codes, f)
		x.cut(codes)
	}
	if !x.head.Answered {
		// That is all that a broker can tell a producer with acks=0.
		x.hangUp = true
		return fmt.Sprintf("refused %s for %s with %s, and closed the connection since acks=0", x.api(), describe(chosen), r.name)
	}
	return fmt.Sprintf("answered %s for %s with %s", x.api(), describe(chosen), r.name)
}

func (r refusal) refuseWhole(req kmsg.Request, resp kmsg.Response) {
	setInt(reflect.ValueOf(resp).Elem(), "ErrorCode", int64(r.code))
	switch resp := resp.(type) {
	case *kmsg.FindCoordinatorResponse:
		resp.NodeID = -1
		resp.Port = -1
		for _, key := range req.(*kmsg.FindCoordinatorRequest).CoordinatorKeys {
			resp.Coordinators = append(resp.Coordinators, kmsg.FindCoordinatorResponseCoordinator{Key: key, NodeID: -1, Port: -1, ErrorCode: r.code})
		}
	case *kmsg.OffsetFetchResponse:
		for _, group := range req.(*kmsg.OffsetFetchRequest).Groups {
			resp.Groups = append(resp.Groups, kmsg.OffsetFetchResponseGroup{Group: group.Group, ErrorCode: r.code})
		}
	case *kmsg.JoinGroupResponse:
		resp.Generation = -1
		resp.MemberID = req.(*kmsg.JoinGroupRequest).MemberID
	case *kmsg.MetadataResponse:
		resp.ControllerID = -1
	}
}

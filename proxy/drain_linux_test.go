package proxy

import (
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/kafkatest"
)

func TestDrainWaitsForAResponseThatTheKernelStillHolds(t *testing.T) {
	r, cluster := startScripted(t, Config{Grace: 2 * patience})
	client, broker := cluster.join(r.Addr().String())
	large := &kmsg.SyncGroupResponse{MemberAssignment: make([]byte, 1<<20)}
	request := requestFor(large, 1)
	client.send(request)
	broker.expect(request)
	response := kafkatest.ResponseFrame(large, 1)
	broker.send(response)
	r.stop()
	time.Sleep(farewell + farewell/2)
	client.send(requestFor(large, 2))
	client.expect(response)
	client.expectEnd(io.EOF)
}

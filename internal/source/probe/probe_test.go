package probe

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/track"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func fakeCluster(t *testing.T) *kfake.Cluster {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(8, "orders"), kfake.AllowAutoTopicCreation())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

// listen returns a port that accepts connections and never answers.
func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func closedPort(t *testing.T) string {
	listener := listen(t)
	listener.Close()
	return listener.Addr().String()
}

func survey(t *testing.T, options Options) (events []*event.Event, problems []Problem, err error) {
	tracker := track.New(event.Func(func(e *event.Event) { events = append(events, e.Clone()) }), track.Options{Bodies: true})
	problems, err = Survey(t.Context(), options, decode.New(tracker.Handler(), decode.Options{}))
	tracker.End()
	return events, problems, err
}

func TestASurveyOnlyReads(t *testing.T) {
	cluster := fakeCluster(t)
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		name := kmsg.NameForKey(request.Key())
		metadata, _ := request.(*kmsg.MetadataRequest)
		if metadata != nil && metadata.AllowAutoTopicCreation || metadata == nil && name != "ApiVersions" && !strings.HasPrefix(name, "List") {
			t.Errorf("sent %s %+v", name, request)
		}
		return nil, nil, false
	})
	events, problems, err := survey(t, Options{Bootstrap: cluster.ListenAddrs()})
	if err != nil || problems != nil {
		t.Fatal(err, problems)
	}
	watermarks := 0
	for _, e := range events {
		if e.Level >= event.Warn {
			t.Errorf("the probe caused: %s", e.Message())
		}
		for _, p := range e.Partitions {
			if p.HighWatermark.Known && e.BrokerID.Known {
				watermarks++
			}
		}
	}
	if watermarks != 8 {
		t.Errorf("%d high watermarks", watermarks)
	}
}

func TestEachAdvertisedAddressIsChecked(t *testing.T) {
	addrs, closed := fakeCluster(t).ListenAddrs(), closedPort(t)
	events, problems, err := survey(t, Options{Bootstrap: addrs[:1], DialMap: map[string]string{addrs[1]: closed}})
	if err != nil || len(problems) != 1 || problems[0].BrokerID != 1 || !strings.Contains(problems[0].Message, "--dial-map sent it to "+closed) {
		t.Fatal(err, problems)
	}
	failures := slices.DeleteFunc(events, func(e *event.Event) bool { return e.Kind != event.ConnectionFailed })
	if len(failures) != 1 || !failures[0].BrokerID.Is(1) || failures[0].Host != addrs[1] || failures[0].Reason != "refused" {
		t.Errorf("%d failures: %+v", len(failures), failures)
	}
}

func TestAFailedDialNamesTheFlagToAdd(t *testing.T) {
	cluster, closed := fakeCluster(t), closedPort(t)
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.(*kmsg.MetadataRequest).ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 5, Host: "127.0.0.1"}}
		_, err := fmt.Sscanf(closed, "127.0.0.1:%d", &response.Brokers[0].Port)
		return response, err, true
	})
	_, problems, err := survey(t, Options{Bootstrap: []string{closedPort(t), cluster.ListenAddrs()[0]}})
	if err != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, "add --dial-map "+closed+"=HOST:PORT") {
		t.Error(err, problems)
	}
}

func TestARefusalIsAProblemAndNotTheEnd(t *testing.T) {
	cluster := fakeCluster(t)
	cluster.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.ListGroupsResponse{Version: request.GetVersion(), ErrorCode: kerr.ClusterAuthorizationFailed.Code}, nil, true
	})
	_, problems, err := survey(t, Options{Bootstrap: cluster.ListenAddrs()})
	if err != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, "did not give its groups: CLUSTER_AUTHORIZATION_FAILED") {
		t.Error(err, problems)
	}
}

func TestNoBootstrapAddressAnswers(t *testing.T) {
	if _, _, err := survey(t, Options{Bootstrap: []string{closedPort(t)}}); err == nil || !strings.Contains(err.Error(), "check -b") {
		t.Error(err)
	}
	silent := listen(t).Addr().String()
	if _, _, err := survey(t, Options{Bootstrap: []string{silent}, Timeout: 600 * time.Millisecond}); err == nil || !strings.Contains(err.Error(), silent+": ") {
		t.Error(err)
	}
}

package probe

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
)

const (
	noBroker = -1
	// kgo refuses a timeout outside these.
	minKgoTimeout = time.Second
	maxKgoTimeout = 15 * time.Minute
)

// session talks to one address. Each has a kgo client to itself, so that kgo
// neither picks a broker nor retries: what is asked of whom is decided here.
type session struct {
	probe  *probe
	id     int32
	client *kgo.Client
	// highest holds the broker's highest version of each API.
	highest map[int16]int16
	// dialErr keeps kgo from dialling again an address that has failed.
	dialErr atomic.Pointer[error]
	// broken is true once a request has gone unanswered.
	broken bool
}

// connect returns once the broker has accepted the login and listed its versions.
func (p *probe) connect(ctx context.Context, id int32, address string) (*session, error) {
	s := &session{probe: p, id: id, highest: map[int16]int16{}}
	options := []kgo.Opt{
		kgo.SeedBrokers(address), kgo.ClientID(ClientID), kgo.Dialer(s.dial), kgo.DisableClientMetrics(),
		kgo.RequestRetries(0), kgo.RequestTimeoutOverhead(min(max(p.Timeout, minKgoTimeout), maxKgoTimeout)),
	}
	if p.Security.SASL != nil {
		options = append(options, kgo.SASL(p.Security.SASL))
	}
	var err error
	if s.client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, p.connectTimeout())
	defer cancel()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName = ClientID
	request.ClientSoftwareVersion = "unknown"
	response, err := request.RequestWith(ctx, s)
	if err != nil {
		s.close()
		if dialErr := s.dialErr.Load(); dialErr != nil {
			return nil, *dialErr
		}
		return nil, err
	}
	for _, api := range response.ApiKeys {
		s.highest[api.ApiKey] = api.MaxVersion
	}
	return s, nil
}

// Request implements kmsg.Requestor.
func (s *session) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	return s.client.SeedBrokers()[0].Request(ctx, request)
}

func (s *session) close() { s.client.Close() }

// ask sends a request if the broker has its API. It returns nil, having
// reported why, if there is no answer.
func ask[R kmsg.Response](ctx context.Context, s *session, request kmsg.Request) (response R) {
	if _, supported := s.highest[request.Key()]; !supported || s.broken {
		return response
	}
	answer, err := s.Request(ctx, request)
	if err != nil {
		why := err.Error()
		s.broken = true
		if isTimeout(err) {
			why = "the time ran out; raise --timeout"
		}
		missing := "its groups, high watermarks and transactions may be missing"
		if request.Key() == kmsg.ListPartitionReassignments.Int16() {
			missing = "reassignments are missing, and the controllers may have no quorum"
		}
		s.problem("did not answer %s, so %s: %s", kafka.APIName(request.Key()), missing, why)
		return response
	}
	response, _ = answer.(R)
	return response
}

func (s *session) problem(format string, args ...any) {
	s.probe.report(Problem{BrokerID: s.id, Message: fmt.Sprintf("broker %d ", s.id) + fmt.Sprintf(format, args...)})
}

// check reports an error code, which leaves out what is named.
func (s *session) check(code int16, what string) {
	if code == 0 {
		return
	}
	name := kafka.ErrorName(code)
	advice := ""
	if strings.HasSuffix(name, "AUTHORIZATION_FAILED") {
		advice = "; this login needs the Describe permission"
	} else if kerr.IsRetriable(kerr.ErrorForCode(code)) {
		advice = "; try again"
	}
	s.problem("did not give %s: %s%s", what, name, advice)
}

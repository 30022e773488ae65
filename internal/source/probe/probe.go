// Package probe asks a running cluster about itself, with requests that change
// nothing. It reads of the answers only what it needs to ask on: their bytes go
// to a stream.Sink, and so through the same decoder as any traffic.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/clientconfig"
	"kafkatap/internal/netaddr"
)

// ClientID marks the probe's requests.
const ClientID = "kafkatap"

// DefaultTimeout is for a whole run.
const DefaultTimeout = 30 * time.Second

// brokersAtOnce keeps the probe from being a burst on a large cluster.
const brokersAtOnce = 32

// Options say how to reach a cluster.
type Options struct {
	// Bootstrap is tried in order. Each is a host:port.
	Bootstrap []string
	// Security may be nil.
	Security *clientconfig.Config
	// DialMap replaces a host:port, or a bare host, when dialling.
	DialMap map[string]string
	Timeout time.Duration
}

// Problem is something that the probe could not find out.
type Problem struct {
	BrokerID int32
	// Message is a whole sentence, with the next step.
	Message string
}

type probe struct {
	Options
	recorder recorder

	mu       sync.Mutex
	problems []Problem
}

// Metadata asks the first bootstrap address that answers for all brokers and
// topics. Nothing is recorded.
func Metadata(ctx context.Context, options Options) (*kmsg.MetadataResponse, error) {
	p, ctx, done := start(ctx, options, nil)
	defer done()
	return p.bootstrap(ctx, nil)
}

// Versions shakes hands with every broker. It fails only if no bootstrap
// address answers.
func Versions(ctx context.Context, options Options, sink stream.Sink) ([]Problem, error) {
	p, ctx, done := start(ctx, options, sink)
	defer done()
	cluster, err := p.bootstrap(ctx, []kmsg.MetadataRequestTopic{})
	if err != nil {
		return nil, err
	}
	p.visit(ctx, cluster)
	return p.sortedProblems(), nil
}

// Survey is Versions, and also asks for topics, reassignments, groups,
// committed offsets, high watermarks and open transactions.
func Survey(ctx context.Context, options Options, sink stream.Sink) ([]Problem, error) {
	p, ctx, done := start(ctx, options, sink)
	defer done()
	cluster, err := p.bootstrap(ctx, nil)
	if err != nil {
		return nil, err
	}
	// High watermarks follow the groups, so that none is older than a committed
	// offset. Reassignments come last, since they need a controller.
	p.visit(ctx, cluster, (*session).groups, func(s *session, ctx context.Context) {
		s.watermarks(ctx, cluster)
		s.transactions(ctx)
		if s.id == cluster.ControllerID {
			s.reassignments(ctx)
		}
	})
	return p.sortedProblems(), nil
}

func start(ctx context.Context, options Options, sink stream.Sink) (*probe, context.Context, func()) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Security = cmp.Or(options.Security, &clientconfig.Config{})
	p := &probe{Options: options, recorder: recorder{sink: sink, open: map[*recordedConn]bool{}}}
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	return p, ctx, func() {
		cancel()
		p.recorder.finish()
	}
}

// connectTimeout is how long one address gets to connect and shake hands. It leaves
// time to try the others, and to ask those that answer.
func (p *probe) connectTimeout() time.Duration {
	return p.Timeout / time.Duration(max(len(p.Bootstrap)+1, 3))
}

// bootstrap asks for the given topics, or all of them if that is nil.
func (p *probe) bootstrap(ctx context.Context, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = topics
	request.AllowAutoTopicCreation = false
	var failures []string
	for _, address := range p.Bootstrap {
		s, err := p.connect(ctx, noBroker, address)
		if err == nil {
			var cluster *kmsg.MetadataResponse
			cluster, err = request.RequestWith(ctx, s)
			s.close()
			if err == nil {
				return cluster, nil
			}
		}
		failures = append(failures, address+": "+p.explain(err, address, "check -b, and that the broker is up"))
	}
	return nil, errors.New("cannot reach the cluster at " + strings.Join(failures, "; nor at "))
}

// visit connects to each broker at its advertised address, and takes all of
// them through each step in turn.
func (p *probe) visit(ctx context.Context, cluster *kmsg.MetadataResponse, steps ...func(*session, context.Context)) {
	sessions := make([]*session, len(cluster.Brokers))
	inParallel(len(sessions), func(i int) {
		b := cluster.Brokers[i]
		address := net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		var err error
		if sessions[i], err = p.connect(ctx, b.NodeID, address); err != nil {
			why := p.explain(err, address, "if it is up but has another address from here, add --dial-map "+address+"=HOST:PORT")
			p.report(Problem{b.NodeID, fmt.Sprintf("cannot reach broker %d at %s: %s", b.NodeID, address, why)})
		}
	})
	sessions = slices.DeleteFunc(sessions, func(s *session) bool { return s == nil })
	for _, step := range steps {
		inParallel(len(sessions), func(i int) { step(sessions[i], ctx) })
	}
	for _, s := range sessions {
		s.close()
	}
}

func inParallel(count int, work func(i int)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, brokersAtOnce)
	for i := range count {
		slots <- struct{}{}
		running.Go(func() {
			work(i)
			<-slots
		})
	}
	running.Wait()
}

func (p *probe) report(problem Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.problems, problem) {
		p.problems = append(p.problems, problem)
	}
}

func (p *probe) sortedProblems() []Problem {
	slices.SortStableFunc(p.problems, func(x, y Problem) int { return cmp.Compare(x.BrokerID, y.BrokerID) })
	return p.problems
}

// explain words an error from the first exchanges with an address. dialAdvice
// is for one that could not be connected to.
func (p *probe) explain(err error, address, dialAdvice string) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		if actual := netaddr.Mapped(p.DialMap, address); actual != address {
			dialAdvice = "--dial-map sent it to " + actual
		}
		return dialCause(err) + "; " + dialAdvice
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "interrupted"
	case isTimeout(err):
		return "it did not answer in time; check that this is a Kafka port, or raise --timeout"
	}
	return cmp.Or(p.Security.Explain(err), err.Error())
}

func isTimeout(err error) bool {
	timed, ok := errors.AsType[net.Error](err)
	return ok && timed.Timeout()
}

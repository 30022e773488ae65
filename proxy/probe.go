package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode/stream"
	"kafkatap/internal/kafka/wire"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 10 * time.Second
	// refreshPause spaces out the probes that failed dials ask for.
	refreshPause = 5 * time.Second
)

var (
	errLoginWanted = errors.New("the cluster wants a login")
	errZooKeeper   = errors.New("the servers are ZooKeeper's")
)

// probeLoop asks the cluster for its brokers, so that ports which clients
// remember from before a restart open unprompted. It asks again when a broker
// cannot be reached: clients that know only that one cannot learn of its move.
func (p *Proxy) probeLoop() {
	for first := true; ; first = false {
		err := p.probeUntilAnswered(first)
		if errors.Is(err, errLoginWanted) && p.cfg.rewrites() && len(p.cfg.Brokers) == 0 {
			p.log.infof("the cluster hung up on Metadata, as it does before a login: brokers' ports will open as clients learn of them; to open them at start, give the Config.Brokers entry ID=HOST:PORT")
		}
		if err != nil || !sleep(p.accepting, refreshPause) {
			return
		}
		select {
		case <-p.stale:
		case <-p.accepting.Done():
			return
		}
	}
}

func (p *Proxy) probeUntilAnswered(first bool) error {
	failed := false
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		if p.forwardsZooKeeper() {
			return errZooKeeper
		}
		for _, to := range p.destinations(nil) {
			err := p.probe(to, first)
			switch {
			case p.accepting.Err() != nil:
				return p.accepting.Err()
			case !first && errors.Is(err, errLoginWanted):
				// The cluster has answered without a login, so this broker is on its way down.
				err = fmt.Errorf("%s hung up on Metadata", to)
			case err == nil || errors.Is(err, errLoginWanted):
				if failed {
					p.log.infof("%s answers", to.target)
				}
				p.prefer(to.target)
				return err
			}
			failed = true
			p.log.warnf("%v", err)
		}
		p.log.infof("no broker answers yet: staying up, and asking again")
		if !sleep(p.accepting, pause) {
			return p.accepting.Err()
		}
	}
}

func (p *Proxy) probe(to destination, allTopics bool) error {
	up, err := p.connect(p.accepting, to, nil)
	if err != nil {
		return err
	}
	defer p.forgetDial(up.tcp)
	defer up.close()
	defer context.AfterFunc(p.accepting, func() { up.tcp.Close() })()
	up.setDeadline(time.Now().Add(2 * p.cfg.DialTimeout))

	brokers, err := askBrokers(up, allTopics)
	if errors.Is(err, errLoginWanted) || p.accepting.Err() != nil {
		// Being turned away was this probe's own doing, not an incident.
		up.observer.close(stream.End{How: stream.Abandoned})
		return err
	}
	up.observer.close(endOfAsking(err))
	if wire.HungUp(err) {
		return fmt.Errorf("%s hung up on ApiVersions: check the port, and whether it wants TLS (Config.BrokerTLS)", to)
	}
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", to, p.explainAlert(err))
	}
	if !p.cfg.rewrites() {
		return nil
	}
	slices.SortFunc(brokers, func(a, b kmsg.MetadataResponseBroker) int { return cmp.Compare(a.NodeID, b.NodeID) })
	for _, b := range brokers {
		if isAddress(b.NodeID, len(b.Host), b.Port) {
			if _, err := p.route(b.NodeID, b.Host, b.Port); err != nil {
				return err
			}
		}
	}
	return nil
}

// askBrokers makes the probe's exchanges. All topics are of use only to the
// observer, which learns the names behind topic ids from them.
func askBrokers(up *upstream, allTopics bool) ([]kmsg.MetadataResponseBroker, error) {
	resp, err := up.ask(kmsg.NewPtrApiVersionsRequest())
	if err != nil {
		return nil, err
	}
	req := kmsg.NewPtrMetadataRequest()
	for _, api := range resp.(*kmsg.ApiVersionsResponse).ApiKeys {
		if api.ApiKey == req.Key() {
			req.Version = max(0, min(api.MaxVersion, req.MaxVersion()))
		}
	}
	if !allTopics {
		req.Topics = []kmsg.MetadataRequestTopic{}
	}
	if resp, err = up.ask(req); wire.HungUp(err) {
		return nil, errLoginWanted
	} else if err != nil {
		return nil, err
	}
	brokers := resp.(*kmsg.MetadataResponse).Brokers
	if len(brokers) == 0 {
		return nil, errors.New("it lists no broker yet")
	}
	return brokers, nil
}

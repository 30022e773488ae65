// Package login is the proxy's hook that logs in to brokers for its clients.
package login

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"kafkatap/internal/kafka/wire"
	"kafkatap/proxy"
)

// maxRounds stops a broker that never stops challenging. SCRAM takes two.
const maxRounds = 8

// Hook logs in on each new connection, and again before a session expires. The
// mechanism is shared, so one that caches a token serves all connections.
func Hook(mechanism sasl.Mechanism) proxy.Hook {
	return func(ctx context.Context, link *proxy.Link) (net.Conn, error) {
		s := &session{mechanism: mechanism, target: link.Target}
		if err := s.negotiate(link.Ask); err != nil {
			return nil, err
		}
		if err := s.authenticate(ctx, link.Ask); err != nil {
			return nil, err
		}
		if s.renewAt.IsZero() {
			return link.Conn, nil
		}
		return newRenewing(link.Conn, s, link.Warn), nil
	}
}

// CheckExposure refuses a listen address at which other hosts could use the
// proxy's credentials.
func CheckExposure(listen string) error {
	host, _, _ := net.SplitHostPort(listen)
	if ip, err := netip.ParseAddr(host); host == "localhost" || err == nil && ip.IsLoopback() {
		return nil
	}
	return fmt.Errorf("whoever reaches %s would act with the credentials in --command-config: listen on loopback, require client certificates with --tls-client-ca, or say that this is meant with --share-credentials", listen)
}

type asker func(kmsg.Request) (kmsg.Response, error)

// session is one connection's login.
type session struct {
	mechanism sasl.Mechanism
	target    string
	// version is SaslAuthenticate's.
	version int16
	// renewAt is zero when the broker sets no limit.
	renewAt time.Time
}

func (s *session) negotiate(ask asker) error {
	resp, err := ask(kmsg.NewPtrApiVersionsRequest())
	if wire.HungUp(err) {
		return fmt.Errorf("the broker hung up on ApiVersions (%w): check the port and security.protocol", err)
	} else if err != nil {
		return err
	}
	for _, api := range resp.(*kmsg.ApiVersionsResponse).ApiKeys {
		if api.ApiKey == int16(kmsg.SASLAuthenticate) {
			s.version = max(0, min(api.MaxVersion, kmsg.NewPtrSASLAuthenticateRequest().MaxVersion()))
			return nil
		}
	}
	return errors.New("the broker has no SaslAuthenticate, which came with Kafka 1.0: let the client log in itself")
}

func (s *session) authenticate(ctx context.Context, ask asker) error {
	if err := s.converse(ctx, ask); err != nil {
		return fmt.Errorf("login with %s failed: %w", s.mechanism.Name(), err)
	}
	return nil
}

func (s *session) converse(ctx context.Context, ask asker) error {
	// The mechanism goes first, as it may have to fetch a token.
	conversation, message, err := s.mechanism.Authenticate(ctx, s.target)
	if err != nil {
		return err
	}
	if err := s.handshake(ask); err != nil {
		return err
	}
	done := false
	for range maxRounds {
		resp, err := ask(&kmsg.SASLAuthenticateRequest{Version: s.version, SASLAuthBytes: message})
		if err != nil {
			return err
		}
		answer := resp.(*kmsg.SASLAuthenticateResponse)
		if answer.ErrorCode != 0 {
			return refusal(answer)
		}
		if !done {
			if done, message, err = conversation.Challenge(answer.SASLAuthBytes); err != nil {
				return err
			}
			if !done || len(message) > 0 {
				continue
			}
		}
		s.renewAt = renewalTime(time.Now(), answer.SessionLifetimeMillis)
		return nil
	}
	return fmt.Errorf("the broker was not satisfied after %d rounds", maxRounds)
}

func (s *session) handshake(ask asker) error {
	resp, err := ask(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: s.mechanism.Name()})
	if err != nil {
		return err
	}
	switch answer := resp.(*kmsg.SASLHandshakeResponse); answer.ErrorCode {
	case 0:
		return nil
	case kerr.UnsupportedSaslMechanism.Code:
		return fmt.Errorf("the broker offers only %s: check sasl.mechanism", strings.Join(answer.SupportedMechanisms, ", "))
	case kerr.IllegalSaslState.Code:
		return errors.New("this listener expects no login: check the port and security.protocol")
	default:
		return fmt.Errorf("the handshake got error %d: %w", answer.ErrorCode, kerr.ErrorForCode(answer.ErrorCode))
	}
}

func refusal(answer *kmsg.SASLAuthenticateResponse) error {
	reason := kerr.TypedErrorForCode(answer.ErrorCode).Message
	if answer.ErrorMessage != nil {
		reason = *answer.ErrorMessage
	}
	return fmt.Errorf("the broker says %q: check the credentials in --command-config", reason)
}

// renewalTime leaves a quarter of the session for requests that queue at the
// broker. Kafka refuses a renewal within a second of the last.
func renewalTime(now time.Time, lifetimeMillis int64) time.Time {
	const forever = int64(100 * 365 * 24 * time.Hour / time.Millisecond)
	if lifetimeMillis <= 0 || lifetimeMillis > forever {
		return time.Time{}
	}
	return now.Add(max(time.Duration(lifetimeMillis)*time.Millisecond/4*3, time.Second))
}

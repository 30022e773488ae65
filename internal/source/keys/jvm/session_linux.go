package jvm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"kafkatap/internal/capfile/tlskey"
)

// Session reads what one loaded agent says. agent/Session.java lists its lines.
type Session struct {
	pipe  *os.File
	lines *bufio.Scanner
	// early is the lines that came before the agent was ready.
	early []string
	// HasKafka is false if Kafka's TLS code was not yet loaded at the attach.
	HasKafka bool
}

// Handler takes what an agent reports.
type Handler struct {
	// Keys takes both directions' secrets of the connection between two ports.
	Keys func(localPort, remotePort uint16, secrets []tlskey.Secret)
	// Problem takes the reason why some keys cannot be had.
	Problem func(error)
}

func newSession(pipe *os.File) *Session { return &Session{pipe: pipe, lines: bufio.NewScanner(pipe)} }

func (s *Session) awaitReady(ctx context.Context) error {
	const maxEarly = 1 << 16
	stop := context.AfterFunc(ctx, func() { _ = s.pipe.SetReadDeadline(time.Now()) })
	defer stop()
	for len(s.early) < maxEarly && s.lines.Scan() {
		word, rest, _ := strings.Cut(s.lines.Text(), " ")
		switch word {
		case "ready":
			s.HasKafka = rest != "0"
			return nil
		case "failed":
			return errors.New(rest)
		}
		s.early = append(s.early, s.lines.Text())
	}
	return cmp.Or(s.lines.Err(), errors.New("the agent did not start"))
}

// Read calls the handler until the Session is closed.
func (s *Session) Read(handler Handler) {
	for _, line := range s.early {
		handler.take(line)
	}
	s.early = nil
	for s.lines.Scan() {
		handler.take(s.lines.Text())
	}
}

func (h Handler) take(line string) {
	word, rest, _ := strings.Cut(line, " ")
	switch word {
	case "problem":
		h.Problem(errors.New(rest))
	case "keys":
		h.takeKeys(strings.Split(rest, ","))
	}
}

func (h Handler) takeKeys(parts []string) {
	var local, remote uint16
	if _, err := fmt.Sscan(parts[0], &local, &remote); err != nil {
		return // the socket was closed meanwhile
	}
	var secrets []tlskey.Secret
	for _, part := range parts[1:] {
		secret, ok := tlskey.ParseSecret(strings.Fields(part))
		if !ok {
			h.Problem(errors.New("its keys have a form that is not known"))
			return
		}
		secrets = append(secrets, secret)
	}
	h.Keys(local, remote, secrets)
}

// Close makes the agent undo its patch and end its thread.
func (s *Session) Close() { s.pipe.Close() }

package proxy

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"kafkatap/internal/text"
)

const (
	repeatAfter = time.Minute
	// maxMessages bounds the distinct messages in one such period.
	maxMessages = 1024
)

// messages logs the proxy's own words. Clients retry many times a second, so
// each text is logged once a minute at most. Another goroutine writes them: a
// log that nobody reads must not stop traffic.
type messages struct {
	log *zap.Logger

	mu    sync.Mutex
	since time.Time
	said  map[string]bool
	queue []message
	// written is closed when the queue has been written. It is nil while no
	// goroutine is at that.
	written chan struct{}
}

type message struct {
	level zapcore.Level
	text  string
}

func (m *messages) infof(format string, args ...any) { m.say(zap.InfoLevel, format, args...) }
func (m *messages) warnf(format string, args ...any) { m.say(zap.WarnLevel, format, args...) }

func (m *messages) say(level zapcore.Level, format string, args ...any) {
	text := text.Safe(fmt.Sprintf(format, args...))
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := time.Now(); now.Sub(m.since) > repeatAfter {
		m.since = now
		m.said = map[string]bool{}
	}
	if len(m.said) >= maxMessages || len(m.queue) >= maxMessages {
		level = zap.WarnLevel
		text = "too many messages: leaving out the rest for up to a minute"
	}
	if m.said[text] || len(m.queue) > maxMessages {
		return
	}
	m.said[text] = true
	m.queue = append(m.queue, message{level, text})
	if m.written == nil {
		m.written = make(chan struct{})
		go m.write()
	}
}

func (m *messages) write() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(m.queue) > 0 {
		batch := m.queue
		m.queue = nil
		m.mu.Unlock()
		for _, next := range batch {
			m.log.Log(next.level, next.text)
		}
		m.mu.Lock()
	}
	close(m.written)
	m.written = nil
}

// flush waits for what has been said to be written, but no longer than limit.
func (m *messages) flush(limit time.Duration) {
	m.mu.Lock()
	written := m.written
	m.mu.Unlock()
	if written != nil {
		select {
		case <-written:
		case <-time.After(limit):
		}
	}
}

// rootCause strips the operation and addresses that package net adds. Messages
// give the address themselves, and an ephemeral port would defeat their folding.
func rootCause(err error) error {
	switch e := err.(type) { //nolint:errorlint // Words that others wrapped around these must stay.
	case *net.OpError:
		if e.Op != "remote error" {
			return rootCause(e.Err)
		}
	case *os.SyscallError:
		return e.Err
	case *net.DNSError:
		reason := e.Err[strings.LastIndex(e.Err, ": ")+1:]
		return fmt.Errorf("cannot resolve %s: %s", e.Name, strings.TrimSpace(reason))
	}
	return err
}

func outOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func descriptorAdvice(err error) string {
	if outOfDescriptors(err) {
		return "; each client needs two file descriptors, so raise the limit (ulimit -n)"
	}
	return ""
}

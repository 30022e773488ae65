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
	"unicode"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	repeatAfter = time.Minute
	// maxMessages bounds the distinct messages in one such period.
	maxMessages = 1024
)

// messages logs the proxy's own words. Clients retry many times a second, so
// each text is logged once a minute at most.
type messages struct {
	log *zap.Logger

	mu    sync.Mutex
	since time.Time
	said  map[string]bool
}

func (m *messages) infof(format string, args ...any) { m.say(zap.InfoLevel, format, args...) }
func (m *messages) warnf(format string, args ...any) { m.say(zap.WarnLevel, format, args...) }

func (m *messages) say(level zapcore.Level, format string, args ...any) {
	text := strings.Map(printable, fmt.Sprintf(format, args...))
	m.mu.Lock()
	if now := time.Now(); now.Sub(m.since) > repeatAfter {
		m.since, m.said = now, map[string]bool{}
	}
	if len(m.said) >= maxMessages {
		level, text = zap.WarnLevel, "too many messages: leaving out the rest for up to a minute"
	}
	repeated := m.said[text]
	m.said[text] = true
	m.mu.Unlock()
	if !repeated {
		m.log.Log(level, text)
	}
}

// printable keeps host names and error texts from steering a terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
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

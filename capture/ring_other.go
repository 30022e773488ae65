//go:build !linux

package capture

import (
	"errors"
	"time"
)

// ring is never opened here: other systems capture through libpcap, which
// needs cgo.
type ring struct{}

func openRing(*LiveOptions) (*ring, error) {
	return nil, errors.New("live capture works only on Linux: here, run tcpdump -U -w - | kafkatap read -")
}

func (*ring) read(*packet, func()) bool        { return false }
func (*ring) wait(time.Duration) (bool, error) { return false, nil }
func (*ring) stop() error                      { return nil }
func (*ring) dropped() int64                   { return 0 }
func (*ring) close()                           {}

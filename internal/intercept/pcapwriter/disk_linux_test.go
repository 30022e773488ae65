package pcapwriter

import (
	"errors"
	"syscall"
	"testing"

	"kafkatap/decode/stream"
	"kafkatap/internal/testkit/kafkatest"
)

// A limit on file size makes writes stop part-way and fail, as a full disk does.
func TestAFullDiskIsSurvived(t *testing.T) {
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before); err != nil {
		t.Fatal(err)
	}
	failures := make(chan error, 1)
	r, _ := start(t, Options{Failed: func(err error) {
		failures <- errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
	}})
	// The limit is the whole process's, so it leaves room for go test's own log.
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: before.Max}); err != nil {
		t.Fatal(err)
	}
	s := kafkatest.NewScene(r)
	c := s.Dial("app", broker)
	produce(c, make([]byte, 300<<10))
	produce(c, make([]byte, 2<<20))
	if err := <-failures; !errors.Is(err, syscall.EFBIG) {
		t.Error(err)
	}
	produce(c, nil)
	c.HangUp(stream.Dialer)
	r.Close()
	if saved := read(t, r.options.Path); r.Dropped() < 2<<20 || saved.count("gap packet_loss") == 0 || saved.count("Produce 1 ")+saved.count("Produce 3 answered") != 2 {
		t.Errorf("%d bytes were dropped, and the file says %q", r.Dropped(), saved)
	}
}

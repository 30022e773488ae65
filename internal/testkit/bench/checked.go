//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/kafkatest"
)

// Every byte is checked in both directions. A request's correlation id is the
// checksum of all that follows it, and each response is one that the client knows.

const requestHeadBytes, responseHeadBytes = 12, 8

// call is a request, and the response that the stand-in gives to it.
type call struct{ request, response []byte }

func newCall(request kmsg.Request, clientID string, response []byte) call {
	return call{sealed(kafkatest.RequestFrame(request, 0, clientID)), response}
}

func sealed(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame[8:], crc32.ChecksumIEEE(frame[requestHeadBytes:])>>1)
	return frame
}

// standIn is a broker with one response for each API and version.
type standIn struct {
	responses map[[4]byte][]byte
	damaged   atomic.Int64
}

// answers adds a response, and returns its frame.
func (s *standIn) answers(response kmsg.Response) []byte {
	var key [4]byte
	binary.BigEndian.PutUint16(key[:], uint16(response.Key()))
	binary.BigEndian.PutUint16(key[2:], uint16(response.GetVersion()))
	s.responses[key] = kafkatest.ResponseFrame(response, 0)
	return s.responses[key]
}

func (s *standIn) serve(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go s.answer(conn)
	}
}

func (s *standIn) answer(conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	// No load sends Produce v0, which begins as ZooKeeper's handshake does.
	start, err := in.Peek(8)
	if err == nil && binary.BigEndian.Uint32(start[4:]) == 0 {
		answerZooKeeper(in, conn)
		return
	}
	var head [requestHeadBytes]byte
	for {
		if _, err := io.ReadFull(in, head[:]); err != nil {
			return
		}
		// The proxy's own questions get no answer.
		response := s.responses[[4]byte(head[4:])]
		if response == nil {
			return
		}
		sum := crc32.NewIEEE()
		if _, err := io.CopyN(sum, in, int64(binary.BigEndian.Uint32(head[:]))+4-requestHeadBytes); err != nil {
			return
		}
		if sum.Sum32()>>1 != binary.BigEndian.Uint32(head[8:]) {
			s.damaged.Add(1)
			return
		}
		if _, err := (&net.Buffers{response[:4], head[8:], response[responseHeadBytes:]}).WriteTo(conn); err != nil {
			return
		}
	}
}

// checkedClient counts the bytes that it has checked.
type checkedClient struct {
	conn    *net.TCPConn
	checked *atomic.Int64
}

func (c checkedClient) make(calls ...call) error {
	for _, next := range calls {
		err := c.exchange(next.request, next.response[:4], next.request[8:requestHeadBytes], next.response[responseHeadBytes:])
		if err != nil {
			return fmt.Errorf("the response to API %d: %w", next.request[5], err)
		}
	}
	return nil
}

// exchange sends a request, and expects the parts of its response.
func (c checkedClient) exchange(request []byte, response ...[]byte) error {
	_ = c.conn.SetDeadline(time.Now().Add(5 * time.Minute))
	if _, err := c.conn.Write(request); err != nil {
		return err
	}
	c.checked.Add(int64(len(request)))
	for _, part := range response {
		if err := c.expect(part); err != nil {
			return err
		}
		c.checked.Add(int64(len(part)))
	}
	return nil
}

func (c checkedClient) expect(want []byte) error {
	got := make([]byte, min(len(want), 256<<10))
	for len(want) > 0 {
		n, err := io.ReadFull(c.conn, got[:min(len(got), len(want))])
		if err != nil {
			return err
		}
		if !bytes.Equal(got[:n], want[:n]) {
			return errors.New("it was changed")
		}
		want = want[n:]
	}
	return nil
}

// close resets the connection, so that a flood does not use up the ports.
func (c checkedClient) close() {
	_ = c.conn.SetLinger(0)
	c.conn.Close()
}

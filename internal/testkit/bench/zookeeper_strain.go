//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

const (
	zooKeeperCreate, zooKeeperGetChildren = 1, 8
	zooKeeperTimeoutMillis                = 30_000
	zooKeeperPasswordBytes                = 16
)

// manyChildren is the longest list that a frame within kafkatap's limit can hold.
var manyChildren = append(int32s(1_000_000), make([]byte, 4*1_000_000)...)

func int32s(values ...int) (b []byte) {
	for _, value := range values {
		b = binary.BigEndian.AppendUint32(b, uint32(value))
	}
	return b
}

// zooKeeperReply is the stand-in's, to a request without its length. It repeats
// a part of the request, so that the client can check both directions.
func zooKeeperReply(request []byte) []byte {
	xid := request[:4]
	header := slices.Concat(xid, int32s(0, 1, 0))
	switch {
	case wire.Int32(xid) == 0:
		// The session's id is the last zxid that the client says it saw.
		return kafkatest.Frame(slices.Concat(int32s(0, zooKeeperTimeoutMillis), request[4:12], kafkatest.Frame(make([]byte, zooKeeperPasswordBytes))))
	case wire.Int32(request[4:]) == zooKeeperCreate:
		path := request[8 : 12+wire.Int32(request[8:])]
		return kafkatest.Frame(slices.Concat(header, path))
	}
	return kafkatest.Frame(slices.Concat(header, manyChildren))
}

func answerZooKeeper(in io.Reader, out io.Writer) {
	for frame, err := wire.ReadResponse(in); err == nil; frame, err = wire.ReadResponse(in) {
		_, _ = out.Write(zooKeeperReply(frame[wire.PrefixSize:])) // The next read fails too.
	}
}

// zooKeeperSessions opens sessions that each register a consumer of a new group,
// and are never closed. One in a thousand lists a huge znode.
func (s *strains) zooKeeperSessions() error {
	const workers, each = 4, 1000
	return together(workers, func(int) error {
		for i := range each {
			if err := s.visitZooKeeper(int(s.serial.Add(1)), i == 0); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *strains) visitZooKeeper(serial int, lists bool) error {
	const ephemeral, everyRight = 1, 31
	path := fmt.Appendf(nil, "/consumers/group-%xx/ids/member-%xx", serial, serial)
	subscription := fmt.Appendf(nil, `{"version":1,"subscription":{"topic-%xx":1},"pattern":"static"}`, serial)
	openToAll := slices.Concat(int32s(1, everyRight), kafkatest.Frame([]byte("world")), kafkatest.Frame([]byte("anyone")))
	requests := [][]byte{
		slices.Concat(int32s(0, 0, serial, zooKeeperTimeoutMillis, 0, 0), kafkatest.Frame(make([]byte, zooKeeperPasswordBytes))),
		slices.Concat(int32s(1, zooKeeperCreate), kafkatest.Frame(path), kafkatest.Frame(subscription), openToAll, int32s(ephemeral)),
	}
	if lists {
		const noWatch = 0
		requests = append(requests, slices.Concat(int32s(2, zooKeeperGetChildren), kafkatest.Frame([]byte("/brokers/topics")), []byte{noWatch}))
	}
	client, err := s.connect()
	if err != nil {
		return err
	}
	defer client.close()
	for _, request := range requests {
		if err := client.exchange(kafkatest.Frame(request), zooKeeperReply(request)); err != nil {
			return err
		}
	}
	return nil
}

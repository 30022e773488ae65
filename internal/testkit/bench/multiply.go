//go:build linux

package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"
)

// atOnce copies run side by side, and the next round starts when they end.
const atOnce = 50

var errNoClient = errors.New("not an Ethernet recording of the lab's client")

// multiply makes a large capture from a recording. Each copy of the client gets
// an address of its own. It returns the number of packets.
func multiply(source, target string, copies func(packets int) int) (int, error) {
	const fileHeader, recordHeader, sourceAt, targetAt = 24, 16, 42, 46
	client := []byte{10, 20, 0, 101}
	data, err := os.ReadFile(source)
	if err != nil {
		return 0, err
	}
	type packet struct {
		record   []byte
		second   uint32
		clientAt int
	}
	var packets []packet
	for rest := data[fileHeader:]; len(rest) > 0; {
		record := rest[:recordHeader+binary.LittleEndian.Uint32(rest[8:])]
		rest = rest[len(record):]
		for _, at := range []int{sourceAt, targetAt} {
			if len(record) > targetAt+4 && bytes.Equal(record[28:30], []byte{8, 0}) && bytes.Equal(record[at:at+4], client) {
				packets = append(packets, packet{slices.Clone(record), binary.LittleEndian.Uint32(record), at})
			}
		}
	}
	if len(packets) == 0 {
		return 0, errNoClient
	}
	file, err := os.Create(target)
	if err != nil {
		return 0, err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(file, 1<<20)
	_, _ = out.Write(data[:fileHeader])
	span := packets[len(packets)-1].second - packets[0].second + 1
	total := copies(len(packets))
	for first := 0; first < total; first += atOnce {
		for _, p := range packets {
			binary.LittleEndian.PutUint32(p.record, p.second+span*uint32(first/atOnce))
			for n := first; n < min(first+atOnce, total); n++ {
				binary.BigEndian.PutUint32(p.record[p.clientAt:], 0x0a640000+uint32(n))
				_, _ = out.Write(p.record)
			}
		}
	}
	return total * len(packets), errors.Join(out.Flush(), file.Sync(), file.Close())
}

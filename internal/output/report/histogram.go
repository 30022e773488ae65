package report

import (
	"math"
	"math/bits"
)

const (
	// Each doubling has 16 buckets, whose middles are within 1/32 of any value.
	stepBits = 4
	// Latencies are told apart up to 2^32 microseconds, which is 71 minutes.
	rangeBits = 32
)

// histogram counts latencies in microseconds. It is an array, unlike the
// libraries' histograms, so that a snapshot copies it with its row.
type histogram struct {
	count, least, most int64
	buckets            [(rangeBits - stepBits + 1) << stepBits]int64
}

func (h *histogram) add(millis float64) { h.addMany(millis, 1) }

func (h *histogram) addMany(millis float64, count int64) {
	micros := int64(0)
	if millis > 0 {
		micros = int64(min(millis*1000+0.5, 1<<62))
	}
	if h.count == 0 || micros < h.least {
		h.least = micros
	}
	h.count += count
	h.most = max(h.most, micros)
	value := uint64(min(micros, 1<<rangeBits-1))
	shift := max(bits.Len64(value)-stepBits-1, 0)
	h.buckets[shift<<stepBits+int(value>>shift)] += count
}

func (h *histogram) merge(other *histogram) {
	if other.count == 0 {
		return
	}
	if h.count == 0 || other.least < h.least {
		h.least = other.least
	}
	h.count += other.count
	h.most = max(h.most, other.most)
	for i, n := range &other.buckets {
		h.buckets[i] += n
	}
}

// percentile uses the nearest rank, and returns milliseconds.
func (h *histogram) percentile(percent float64) float64 {
	rank := int64(math.Ceil(percent * float64(h.count) / 100))
	micros := h.most
	if rank < h.count {
		bucket := 0
		for ; rank > h.buckets[bucket]; bucket++ {
			rank -= h.buckets[bucket]
		}
		shift := max(bucket>>stepBits-1, 0)
		middle := int64(bucket-shift<<stepBits)<<shift + 1<<shift>>1
		micros = min(max(middle, h.least), h.most)
	}
	return float64(micros) / 1000
}

func (h *histogram) summary() *Latency {
	if h.count == 0 {
		return nil
	}
	return &Latency{P50: h.percentile(50), P90: h.percentile(90), P99: h.percentile(99), Max: h.percentile(100)}
}

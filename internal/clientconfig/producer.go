package clientconfig

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// producerSettings are checked only when the file is used to write records.
type producerSettings struct{ compression, idempotence setting }

func (p properties) producerSettings() producerSettings {
	return producerSettings{p.get("compression.type", "compression.codec"), p.get("enable.idempotence")}
}

// ProducerOptions gives the file's choice of compression and idempotence. As in
// Kafka's own clients the default is no compression, which every service accepts.
func (c *Config) ProducerOptions() ([]kgo.Opt, error) {
	codecs := map[string]kgo.CompressionCodec{
		"": kgo.NoCompression(), "none": kgo.NoCompression(), "gzip": kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	codec, known := codecs[strings.ToLower(c.producer.compression.value)]
	if !known {
		return nil, c.producer.compression.notOneOf("none, gzip, snappy, lz4 or zstd")
	}
	options := []kgo.Opt{kgo.ProducerBatchCompression(codec)}
	if strings.EqualFold(c.producer.idempotence.value, "false") {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	return options, nil
}

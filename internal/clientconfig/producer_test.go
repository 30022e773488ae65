package clientconfig

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestProducerOptions(t *testing.T) {
	options, err := mustLoad(t, "compression.codec=zstd\nenable.idempotence=false").ProducerOptions()
	if err != nil {
		t.Fatal(err)
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	codecs := client.OptValue(kgo.ProducerBatchCompression).([]kgo.CompressionCodec)
	if codecs[0] != kgo.ZstdCompression() || client.OptValue(kgo.DisableIdempotentWrite) != true {
		t.Error("the file's choices were not taken")
	}
	// Only a producer minds a bad value.
	if _, err := mustLoad(t, "compression.type=zip").ProducerOptions(); err == nil || !strings.Contains(err.Error(), ":1: compression.type: zip is not supported") {
		t.Errorf("got %v", err)
	}
}

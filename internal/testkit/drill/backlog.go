//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/internal/testkit/drill/plan"
	"kafkatap/internal/testkit/drill/truth"
)

// writeBacklog fills the topic, and logs that as a producer would. Its batches
// are small, so that a reader cannot fetch far ahead.
func (c *cluster) writeBacklog(ctx context.Context, pair plan.Pair, logs string) error {
	if pair.Backlog == 0 {
		return nil
	}
	client, err := c.newClient(kgo.ProducerBatchMaxBytes(2048), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, pair.Backlog)
	for i := range records {
		records[i] = &kgo.Record{Topic: pair.Topic, Value: bytes.Repeat([]byte("x"), pair.RecordBytes)}
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	var log []byte
	for id, r := range records {
		log = fmt.Appendln(log, time.Now().UnixMilli(), truth.Acknowledged, r.Partition, id, r.Offset)
	}
	return os.WriteFile(filepath.Join(logs, truth.BacklogWriter+".log"), log, 0o644)
}

// Command franz is the application on franz-go. ../../doc.go describes it.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

func connect() *kgo.Client {
	config := &tls.Config{InsecureSkipVerify: true}
	for _, suite := range tls.CipherSuites() {
		if suite.Name == os.Getenv("CIPHER") {
			config.CipherSuites = []uint16{suite.ID}
		}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(os.Getenv("BOOTSTRAP")), kgo.DialTLSConfig(config),
		kgo.ClientID(os.Getenv("CLIENT_ID")), kgo.DefaultProduceTopic(os.Getenv("TOPIC")), kgo.ProducerLinger(0))
	check(err)
	return client
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	producer := connect()
	next := 0
	for input := bufio.NewScanner(os.Stdin); input.Scan(); fmt.Println("done") {
		if input.Text() == "visit" {
			visitor := connect()
			check(visitor.Ping(ctx))
			visitor.Close()
			continue
		}
		count, err := strconv.Atoi(strings.TrimPrefix(input.Text(), "send "))
		check(err)
		var records []*kgo.Record
		for range count {
			records = append(records, kgo.StringRecord(strconv.Itoa(next)))
			next++
		}
		check(producer.ProduceSync(ctx, records...).FirstErr())
	}
}

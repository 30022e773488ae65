// The drill's application on sarama, franz-go and kafka-go. ../README.md
// describes it. It is a module of its own, so that kafkatap does not depend on
// kafka-go.
package main

import (
	"log"
	"os"
)

var roles = map[string]func() error{
	"franz-go producer":    franzProduce,
	"franz-go consumer":    franzConsume,
	"franz-go transaction": franzTransact,
	"kafka-go producer":    kafkaGoProduce,
	"kafka-go consumer":    kafkaGoConsume,
	"sarama producer":      saramaProduce,
	"sarama consumer":      saramaConsume,
	"sarama transaction":   saramaTransact,
}

func main() {
	name := os.Getenv("LIBRARY") + " " + os.Getenv("ROLE")
	run, known := roles[name]
	if !known {
		log.Fatalf("LIBRARY and ROLE name no application: %q", name)
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

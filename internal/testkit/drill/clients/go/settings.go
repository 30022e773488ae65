package main

import (
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

var (
	bootstrap     = strings.Split(os.Getenv("BOOTSTRAP"), ",")
	clientID      = os.Getenv("CLIENT_ID")
	topic         = os.Getenv("TOPIC")
	group         = os.Getenv("GROUP")
	user          = os.Getenv("SASL_USER")
	password      = os.Getenv("SASL_PASSWORD")
	acks          = number("ACKS")
	idempotent    = os.Getenv("IDEMPOTENT") == "true"
	autoCommit    = os.Getenv("COMMIT") == "auto"
	readCommitted = os.Getenv("ISOLATION") == "read_committed"

	requestTimeout  = duration("REQUEST_TIMEOUT_MS")
	deliveryTimeout = duration("DELIVERY_TIMEOUT_MS")
	sessionTimeout  = duration("SESSION_TIMEOUT_MS")
	heartbeat       = duration("HEARTBEAT_MS")
	commitInterval  = duration("COMMIT_INTERVAL_MS")
	work            = duration("WORK_MS")
)

const (
	fetchWait = 500 * time.Millisecond
	backoff   = 300 * time.Millisecond
)

func number(name string) int {
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		log.Fatalf("%s: %v", name, err)
	}
	return n
}

func duration(name string) time.Duration {
	return time.Duration(number(name)) * time.Millisecond
}

func misbehaves(how string) bool {
	if os.Getenv("MISBEHAVIOUR") != how {
		return false
	}
	_, err := os.Stat(os.Getenv("TRIGGER"))
	return err == nil
}

package event_test

import (
	"encoding/json"
	"fmt"
	"log"

	"kafkatap/decode/event"
)

// This reads a line that "kafkatap read -v -o json" printed, and writes it again.
func Example() {
	line := `{"level":"debug","ts":"2026-01-02T15:04:05Z","event":"exchange","client_id":"billing","broker_id":0,
		"api":"Produce","api_version":9,"outcome":"unanswered","topics":["orders"],"records":3}`
	var e event.Event
	if err := json.Unmarshal([]byte(line), &e); err != nil {
		log.Fatal(err)
	}

	if e.Kind == event.Exchange && e.Outcome == event.OutcomeUnanswered {
		fmt.Println(e.Message())
	}
	fmt.Println("broker 0:", e.BrokerID.Is(0), "latency known:", e.LatencyMillis.Known)

	var encoder event.Encoder
	encoded, err := encoder.Append(nil, &e)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.73s\n", encoded)
	// Output:
	// billing sent Produce v9 to broker 0 for orders: 3 records, unanswered
	// broker 0: true latency known: false
	// {"level":"debug","ts":"2026-01-02T15:04:05.000000000Z","event":"exchange"
}

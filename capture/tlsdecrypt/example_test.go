package tlsdecrypt_test

import (
	"context"
	"fmt"
	"log"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode"
)

// Count the Kafka exchanges inside a capture's TLS connections.
func Example() {
	var keys tlsdecrypt.KeyLog
	if err := keys.Load("../../pcaps/tls.keylog"); err != nil {
		log.Fatal(err)
	}
	exchanges := 0
	decoder := decode.New(decode.Handler{Exchange: func(*decode.Exchange) { exchanges++ }}, decode.Options{})
	if _, err := capture.Read(context.Background(), []string{"../../pcaps/tls.pcap"}, tlsdecrypt.New(decoder, &keys), capture.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(exchanges, "exchanges")
	// Output: 132 exchanges
}

package versions

import (
	"fmt"
	"strings"
	"testing"

	"kafkatap/decode/event"
)

func TestARefusedClientIsListedAfterManyHarmlessOnes(t *testing.T) {
	c := New(10)
	produce := func(clientID string, version int16) {
		e := event.Event{Kind: event.Exchange}
		e.ClientID = clientID
		e.APIKey = event.Some[int16](0)
		e.APIVersion = event.Some(version)
		c.Event(&e)
	}
	for i := range 50 {
		produce(fmt.Sprint("new-", i), 9)
	}
	produce("old", 2)
	table := c.Table(false)
	var refused []string
	for _, client := range table.Clients {
		if client.Refused {
			refused = append(refused, client.ClientID)
		}
	}
	if len(table.Clients) != 11 || fmt.Sprint(refused) != "[old]" || !strings.Contains(fmt.Sprint(table.Notes), "raise --max-clients") {
		t.Errorf("%d clients, of which %v are refused: %v", len(table.Clients), refused, table.Notes)
	}
}

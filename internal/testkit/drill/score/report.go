package score

import (
	"time"

	"kafkatap/internal/testkit/drill/truth"
)

// Report is the part of `kafkatap report -o json` that is scored.
type Report struct {
	Impacts  []Impact  `json:"impacts"`
	Findings []Finding `json:"findings"`
}

// Impact is a report's claim that a client was hurt.
type Impact struct {
	Kind           string    `json:"kind"`
	ClientID       string    `json:"client_id"`
	Group          string    `json:"group"`
	First          time.Time `json:"first"`
	DurationMillis float64   `json:"duration_ms"`
}

// Finding is a report's claim about a cause.
type Finding struct {
	Kind     string `json:"kind"`
	Level    string `json:"level"`
	Msg      string `json:"msg"`
	BrokerID *int32 `json:"broker_id"`
}

func (i Impact) span() truth.Span {
	length := time.Duration(i.DurationMillis * float64(time.Millisecond))
	return truth.Span{First: i.First, Last: i.First.Add(length)}
}

// names also goes by the group, since one without members has no client id.
func (i Impact) names(c truth.Client) bool {
	return i.ClientID == c.ID || i.Group != "" && i.Group == c.Group
}

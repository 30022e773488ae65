package eventlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
)

// maxReportBytes is several times a report at all of its limits.
const maxReportBytes = 1 << 30

// Names is the part of a saved report that names topics and brokers.
type Names struct {
	Brokers []struct {
		ClusterID      string           `json:"cluster_id"`
		BrokerID       event.Opt[int32] `json:"broker_id"`
		Address        string           `json:"address"`
		OtherAddresses []string         `json:"other_addresses"`
	} `json:"brokers"`
	Topics []struct {
		Topic   string `json:"topic"`
		TopicID string `json:"topic_id"`
	} `json:"topics"`
}

// LoadNames reads what `report -o json` wrote.
func LoadNames(path string) (*Names, error) {
	raw, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(path, err)
	}
	defer raw.Close()
	names, err := readNames(raw)
	if err != nil {
		return nil, fmt.Errorf("%w; Options.Metadata takes what 'kafkatap report -o json' writes", cannotRead(path, err))
	}
	return names, nil
}

func readNames(raw io.Reader) (*Names, error) {
	in, err := unpack(raw)
	if err != nil {
		return nil, err
	}
	in = asUTF8(in)
	if first, _, err := in.ReadRune(); err != nil {
		return nil, fmt.Errorf("it is empty or unreadable (%w)", err)
	} else if first != '\ufeff' {
		_ = in.UnreadRune() // it cannot fail straight after ReadRune
	}
	var names Names
	if err := json.NewDecoder(io.LimitReader(in, maxReportBytes)).Decode(&names); err != nil {
		return nil, fmt.Errorf("it is not a whole report: %w", err)
	}
	if names.Brokers == nil && names.Topics == nil {
		return nil, errors.New("it has neither brokers nor topics")
	}
	for _, t := range names.Topics {
		if _, ok := kafka.ParseID(t.TopicID); !ok && t.TopicID != "" {
			return nil, fmt.Errorf("the topic_id of %.80q is not in Kafka's base64 form", t.Topic)
		}
	}
	return &names, nil
}

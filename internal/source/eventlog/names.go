package eventlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"kafkatap/decode/event"
	"kafkatap/internal/kafka"
	"kafkatap/internal/text"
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
	var names Names
	err = json.NewDecoder(io.LimitReader(text.NewReader(in), maxReportBytes)).Decode(&names)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a whole report in UTF-8: %w", err)
	}
	if key := names.keyNotInUTF8(); key != "" {
		return nil, notUTF8(key)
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

// keyNotInUTF8 finds a name in which encoding/json has replaced a byte.
func (n *Names) keyNotInUTF8() string {
	damaged := func(value string) bool { return strings.ContainsRune(value, utf8.RuneError) }
	for _, t := range n.Topics {
		// A name without an id is not used.
		if t.TopicID != "" && damaged(t.Topic) {
			return "topic"
		}
	}
	for _, b := range n.Brokers {
		switch {
		case damaged(b.ClusterID):
			return "cluster_id"
		case damaged(b.Address):
			return "address"
		case slices.ContainsFunc(b.OtherAddresses, damaged):
			return "other_addresses"
		}
	}
	return ""
}

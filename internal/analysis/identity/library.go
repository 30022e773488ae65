package identity

import (
	"slices"
	"strings"
)

// Library is the Kafka client that an application is built on.
type Library uint8

// The libraries whose settings are known. Bindings count as the library that they wrap.
const (
	UnknownLibrary Library = iota
	Java
	Librdkafka
	Sarama
	FranzGo
	KafkaGo
	KafkaJS
	KafkaPython
	AIOKafka
)

// LibraryOfSoftware reads the name that a client gives in ApiVersions.
func LibraryOfSoftware(software string) Library {
	software = strings.ToLower(software)
	switch {
	case software == "apache-kafka-java":
		return Java
	case strings.Contains(software, "rdkafka"), strings.HasPrefix(software, "confluent-kafka-"), software == "kcat":
		return Librdkafka
	case software == "kgo":
		return FranzGo
	}
	return libraryOfName(software)
}

// LibraryOfClientID knows the ids that libraries use when none is set.
func LibraryOfClientID(id string) Library {
	switch {
	case id == "rdkafka":
		return Librdkafka
	case id == "kgo":
		return FranzGo
	case numberedID.MatchString(id), IsFramework(id):
		return Java
	}
	return libraryOfName(id)
}

func libraryOfName(name string) Library {
	switch {
	case name == "sarama":
		return Sarama
	case name == "kafkajs":
		return KafkaJS
	case name == "kafka-go", strings.Contains(name, "github.com/segmentio/kafka-go"):
		return KafkaGo
	case strings.HasPrefix(name, "kafka-python"):
		return KafkaPython
	case strings.HasPrefix(name, "aiokafka"):
		return AIOKafka
	}
	return UnknownLibrary
}

// LibraryOfAssignors knows KafkaJS, which gives no software name, by its assignor.
func LibraryOfAssignors(assignors []string) Library {
	if slices.Contains(assignors, "RoundRobinAssigner") {
		return KafkaJS
	}
	return UnknownLibrary
}

// IsFramework is true for the clients of Kafka Streams and Kafka Connect.
func IsFramework(id string) bool {
	return strings.Contains(id, "-StreamThread-") || strings.HasPrefix(id, "connector-consumer-") || strings.HasPrefix(id, "connector-producer-")
}

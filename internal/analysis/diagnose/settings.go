package diagnose

import (
	"fmt"

	"kafkatap/decode/event"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/analysis/state"
)

// setting is one thing that can be set in a client, with its name in each
// library that has it. Advice names a client's settings only through these.
type setting struct {
	// meaning describes it for a library that is not known.
	meaning string

	java, librdkafka, sarama, franzGo, kafkaGo, kafkaJS, kafkaPython, aiokafka string
}

// settings lists them all, so that a test can check each name.
var settings []*setting

func newSetting(s setting) *setting {
	settings = append(settings, &s)
	return &s
}

var (
	acksSetting = newSetting(setting{
		meaning: "the acknowledgements that it asks for", java: "acks", librdkafka: "acks", sarama: "Producer.RequiredAcks", franzGo: "RequiredAcks",
		kafkaGo: "RequiredAcks", kafkaJS: "acks", kafkaPython: "acks", aiokafka: "acks",
	})
	assignors = newSetting(setting{
		meaning: "its list of assignors", java: "partition.assignment.strategy", librdkafka: "partition.assignment.strategy",
		sarama: "Consumer.Group.Rebalance.GroupStrategies", franzGo: "Balancers", kafkaGo: "GroupBalancers", kafkaJS: "partitionAssigners",
		kafkaPython: "partition_assignment_strategy", aiokafka: "partition_assignment_strategy",
	})
	batchSize = newSetting(setting{
		meaning: "the size of its batches", java: "batch.size", librdkafka: "batch.size", sarama: "Producer.Flush.MaxMessages",
		franzGo: "ProducerBatchMaxBytes", kafkaGo: "BatchBytes", kafkaPython: "batch_size", aiokafka: "max_batch_size",
	})
	bootstrap = newSetting(setting{
		meaning: "its bootstrap address", java: "bootstrap.servers", librdkafka: "bootstrap.servers", franzGo: "SeedBrokers",
		kafkaGo: "Brokers", kafkaJS: "brokers", kafkaPython: "bootstrap_servers", aiokafka: "bootstrap_servers",
	})
	commitInterval = newSetting(setting{
		meaning: "its interval for automatic commits", java: "auto.commit.interval.ms", librdkafka: "auto.commit.interval.ms",
		sarama: "Consumer.Offsets.AutoCommit.Interval", franzGo: "AutoCommitInterval", kafkaGo: "CommitInterval", kafkaJS: "autoCommitInterval",
		kafkaPython: "auto_commit_interval_ms", aiokafka: "auto_commit_interval_ms",
	})
	compression = newSetting(setting{
		meaning: "its compression", java: "compression.type", librdkafka: "compression.type", sarama: "Producer.Compression",
		franzGo: "ProducerBatchCompression", kafkaGo: "Compression", kafkaJS: "compression", kafkaPython: "compression_type", aiokafka: "compression_type",
	})
	credentials = newSetting(setting{
		meaning: "its SASL settings", java: "sasl.jaas.config", librdkafka: "sasl.username and sasl.password", sarama: "Net.SASL", franzGo: "SASL",
		kafkaGo: "SASLMechanism", kafkaJS: "sasl", kafkaPython: "sasl_plain_username and sasl_plain_password",
		aiokafka: "sasl_plain_username and sasl_plain_password",
	})
	fetchMinBytes = newSetting(setting{
		meaning: "the least that a fetch waits for", java: "fetch.min.bytes", librdkafka: "fetch.min.bytes", sarama: "Consumer.Fetch.Min",
		franzGo: "FetchMinBytes", kafkaGo: "MinBytes", kafkaJS: "minBytes", kafkaPython: "fetch_min_bytes", aiokafka: "fetch_min_bytes",
	})
	fetchSize = newSetting(setting{
		meaning: "its fetch size for one partition", java: "max.partition.fetch.bytes", librdkafka: "max.partition.fetch.bytes", sarama: "Consumer.Fetch.Default",
		franzGo: "FetchMaxPartitionBytes", kafkaGo: "MaxBytes", kafkaJS: "maxBytesPerPartition", kafkaPython: "max_partition_fetch_bytes",
		aiokafka: "max_partition_fetch_bytes",
	})
	fetchWait = newSetting(setting{
		meaning: "the time that a fetch may wait", java: "fetch.max.wait.ms", librdkafka: "fetch.wait.max.ms", sarama: "Consumer.MaxWaitTime",
		franzGo: "FetchMaxWait", kafkaGo: "MaxWait", kafkaJS: "maxWaitTimeInMs", kafkaPython: "fetch_max_wait_ms", aiokafka: "fetch_max_wait_ms",
	})
	idleTimeout = newSetting(setting{
		meaning: "the time for which it keeps an idle connection", java: "connections.max.idle.ms", librdkafka: "connections.max.idle.ms",
		franzGo: "ConnIdleTimeout", kafkaGo: "IdleTimeout", kafkaPython: "connections_max_idle_ms", aiokafka: "connections_max_idle_ms",
	})
	inFlight = newSetting(setting{
		meaning: "the number of its requests in flight", java: "max.in.flight.requests.per.connection", librdkafka: "max.in.flight.requests.per.connection",
		sarama: "Net.MaxOpenRequests", kafkaJS: "maxInFlightRequests", kafkaPython: "max_in_flight_requests_per_connection",
	})
	instanceID = newSetting(setting{
		meaning: "a static member id", java: "group.instance.id", librdkafka: "group.instance.id", sarama: "Consumer.Group.InstanceId",
		franzGo: "InstanceID", aiokafka: "group_instance_id",
	})
	linger = newSetting(setting{
		meaning: "the time that it waits to fill a batch", java: "linger.ms", librdkafka: "linger.ms", sarama: "Producer.Flush.Frequency",
		franzGo: "ProducerLinger", kafkaGo: "BatchTimeout", kafkaPython: "linger_ms", aiokafka: "linger_ms",
	})
	mechanism = newSetting(setting{
		meaning: "its SASL mechanism", java: "sasl.mechanism", librdkafka: "sasl.mechanism", sarama: "Net.SASL.Mechanism", franzGo: "SASL",
		kafkaGo: "SASLMechanism", kafkaJS: "sasl.mechanism", kafkaPython: "sasl_mechanism", aiokafka: "sasl_mechanism",
	})
	metadataAge = newSetting(setting{
		meaning: "the time for which it keeps metadata", java: "metadata.max.age.ms", librdkafka: "topic.metadata.refresh.interval.ms",
		sarama: "Metadata.RefreshFrequency", franzGo: "MetadataMaxAge", kafkaGo: "MetadataTTL", kafkaJS: "metadataMaxAge",
		kafkaPython: "metadata_max_age_ms", aiokafka: "metadata_max_age_ms",
	})
	noDelay     = newSetting(setting{meaning: "TCP_NODELAY on its sockets", librdkafka: "socket.nagle.disable"})
	offsetReset = newSetting(setting{
		meaning: "its offset reset policy", java: "auto.offset.reset", librdkafka: "auto.offset.reset", sarama: "Consumer.Offsets.Initial",
		franzGo: "ConsumeResetOffset", kafkaGo: "StartOffset", kafkaJS: "fromBeginning", kafkaPython: "auto_offset_reset", aiokafka: "auto_offset_reset",
	})
	pollInterval = newSetting(setting{
		meaning: "the time that it may take between polls", java: "max.poll.interval.ms", librdkafka: "max.poll.interval.ms",
		sarama: "Consumer.Group.Rebalance.Timeout", franzGo: "RebalanceTimeout", kafkaGo: "RebalanceTimeout", kafkaJS: "rebalanceTimeout",
		kafkaPython: "max_poll_interval_ms", aiokafka: "max_poll_interval_ms",
	})
	pollRecords = newSetting(setting{
		meaning: "the number of records that it takes at once", java: "max.poll.records", kafkaPython: "max_poll_records", aiokafka: "max_poll_records",
	})
	protocolVersion = newSetting(setting{
		meaning: "the Kafka version that it assumes", librdkafka: "api.version.request", sarama: "Version", franzGo: "MaxVersions", kafkaPython: "api_version",
	})
	requestSize = newSetting(setting{
		meaning: "its largest request", java: "max.request.size", librdkafka: "message.max.bytes", sarama: "Producer.MaxMessageBytes",
		franzGo: "ProducerBatchMaxBytes", kafkaGo: "BatchBytes", kafkaPython: "max_request_size", aiokafka: "max_request_size",
	})
	requestTimeout = newSetting(setting{
		meaning: "the time that it waits for an answer", java: "request.timeout.ms", librdkafka: "socket.timeout.ms", sarama: "Net.ReadTimeout",
		franzGo: "RequestTimeoutOverhead", kafkaJS: "requestTimeout", kafkaPython: "request_timeout_ms", aiokafka: "request_timeout_ms",
	})
	retryBackoff = newSetting(setting{
		meaning: "its pause before a retry", java: "retry.backoff.ms", librdkafka: "retry.backoff.ms", sarama: "Metadata.Retry.Backoff",
		franzGo: "MetadataMinAge", kafkaGo: "MetadataTTL", kafkaJS: "initialRetryTime", kafkaPython: "retry_backoff_ms", aiokafka: "retry_backoff_ms",
	})
	sessionTimeout = newSetting(setting{
		meaning: "its session timeout", java: "session.timeout.ms", librdkafka: "session.timeout.ms", sarama: "Consumer.Group.Session.Timeout",
		franzGo: "SessionTimeout", kafkaGo: "SessionTimeout", kafkaJS: "sessionTimeout", kafkaPython: "session_timeout_ms", aiokafka: "session_timeout_ms",
	})
	securityProtocol = newSetting(setting{
		meaning: "its settings for TLS and SASL", java: "security.protocol", librdkafka: "security.protocol", sarama: "Net.TLS.Enable and Net.SASL.Enable",
		franzGo: "DialTLSConfig and SASL", kafkaGo: "TLS and SASLMechanism", kafkaJS: "ssl and sasl", kafkaPython: "security_protocol", aiokafka: "security_protocol",
	})
	transactionTimeout = newSetting(setting{
		meaning: "its transaction timeout", java: "transaction.timeout.ms", librdkafka: "transaction.timeout.ms", sarama: "Producer.Transaction.Timeout",
		franzGo: "TransactionTimeout", kafkaJS: "transactionTimeout", aiokafka: "transaction_timeout_ms",
	})
	trustStore = newSetting(setting{
		meaning: "the certificates that it trusts", java: "ssl.truststore.location", librdkafka: "ssl.ca.location", sarama: "Net.TLS.Config",
		franzGo: "DialTLSConfig", kafkaGo: "TLS", kafkaJS: "ssl.ca", kafkaPython: "ssl_cafile", aiokafka: "ssl_context",
	})
)

// library gives advice the words of one client library.
type library identity.Library

func (l library) is(other identity.Library) bool { return identity.Library(l) == other }

// own returns the library's name for a setting, or "" if it has none.
func (l library) own(s *setting) string {
	return [...]string{
		identity.Java: s.java, identity.Librdkafka: s.librdkafka, identity.Sarama: s.sarama, identity.FranzGo: s.franzGo,
		identity.KafkaGo: s.kafkaGo, identity.KafkaJS: s.kafkaJS, identity.KafkaPython: s.kafkaPython, identity.AIOKafka: s.aiokafka,
	}[l]
}

// name returns a setting's name, or else describes it.
func (l library) name(s *setting) string {
	if l.is(identity.UnknownLibrary) {
		return s.meaning + when(s.java != "", " ("+s.java+" in Java)")
	}
	return choose(l.own(s) != "", l.own(s), s.meaning)
}

// offer returns "lower X", for example, or "" if the library is known to lack the setting.
func (l library) offer(verb string, s *setting) string {
	return when(l.own(s) != "" || l.is(identity.UnknownLibrary), verb+" "+l.name(s))
}

// sessionTimeoutIn knows that a member of a newer type of group cannot set it.
func (l library) sessionTimeoutIn(g *state.Group) string {
	if g.Type == "" || g.Type == event.GroupClassic {
		return l.name(sessionTimeout)
	}
	return fmt.Sprintf("the broker's group.%s.session.timeout.ms (or the group's %s.session.timeout.ms)", g.Type, g.Type)
}

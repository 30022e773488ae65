package redact

import "strings"

// A config is harmless when the last word of its name says that the value is
// a number, a switch or a choice, or when it is listed by name. So is a value
// that is one of a few plain words, such as a logger's level.
var (
	harmlessEndings = set(`ms seconds minutes hours bytes size messages ratio factor replicas partitions threads
		fetchers rate count retries enable enabled percentage limit connections requests codec level`)
	harmlessNames = set(`cleanup.policy log.cleanup.policy compression.type message.timestamp.type
		log.message.timestamp.type message.format.version log.message.format.version preallocate log.preallocate
		inter.broker.protocol.version inter.broker.listener.name listeners advertised.listeners
		listener.security.protocol.map controller.listener.names controller.quorum.voters process.roles
		broker.id node.id broker.rack log.dir log.dirs sasl.enabled.mechanisms ssl.client.auth
		remote.log.copy.disable remote.log.delete.on.disable share.auto.offset.reset share.isolation.level
		controller.quorum.bootstrap.servers metadata.log.dir security.inter.broker.protocol ssl.protocol
		ssl.enabled.protocols ssl.endpoint.identification.algorithm sasl.mechanism.inter.broker.protocol
		sasl.mechanism.controller.protocol authorizer.class.name replica.selector.class max.connections.per.ip
		group.coordinator.rebalance.protocols num.recovery.threads.per.data.dir log.cleaner.io.max.bytes.per.second`)
	harmlessValues = set(`true false TRACE DEBUG INFO WARN ERROR FATAL`)
)

// IsHarmless reports whether a config's value may be shown.
func IsHarmless(name string, value []byte) bool {
	return harmlessNames[name] || harmlessValues[string(value)] ||
		strings.Contains(name, ".") && harmlessEndings[name[strings.LastIndexByte(name, '.')+1:]]
}

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

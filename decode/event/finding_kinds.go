package event

// The kinds of finding. docs/findings.md describes each.
const (
	FindingACLDenied           FindingKind = "acl_denied"
	FindingAuthFailure         FindingKind = "auth_failure"
	FindingBrokerDown          FindingKind = "broker_down"
	FindingCommitPerRecord     FindingKind = "commit_per_record"
	FindingConnectionChurn     FindingKind = "connection_churn"
	FindingControllerFailover  FindingKind = "controller_failover"
	FindingGrowingLag          FindingKind = "growing_lag"
	FindingIdleDrop            FindingKind = "idle_drop"
	FindingLeaderMove          FindingKind = "leader_move"
	FindingMetadataStorm       FindingKind = "metadata_storm"
	FindingMisrouted           FindingKind = "misrouted"
	FindingOffsetReset         FindingKind = "offset_reset"
	FindingProducerFenced      FindingKind = "producer_fenced"
	FindingProtocolMismatch    FindingKind = "protocol_mismatch"
	FindingRebalanceStorm      FindingKind = "rebalance_storm"
	FindingRejectedWrite       FindingKind = "rejected_write"
	FindingSlowBroker          FindingKind = "slow_broker"
	FindingThrottled           FindingKind = "throttled"
	FindingTinyBatches         FindingKind = "tiny_batches"
	FindingUnderReplicated     FindingKind = "under_replicated"
	FindingUnknownTopic        FindingKind = "unknown_topic"
	FindingUnreachableListener FindingKind = "unreachable_listener"
	FindingUnsupportedVersion  FindingKind = "unsupported_version"
	FindingUpgradeBlocker      FindingKind = "upgrade_blocker"
)

// FindingKinds lists the kinds of finding.
var FindingKinds = []FindingKind{
	FindingACLDenied,
	FindingAuthFailure,
	FindingBrokerDown,
	FindingCommitPerRecord,
	FindingConnectionChurn,
	FindingControllerFailover,
	FindingGrowingLag,
	FindingIdleDrop,
	FindingLeaderMove,
	FindingMetadataStorm,
	FindingMisrouted,
	FindingOffsetReset,
	FindingProducerFenced,
	FindingProtocolMismatch,
	FindingRebalanceStorm,
	FindingRejectedWrite,
	FindingSlowBroker,
	FindingThrottled,
	FindingTinyBatches,
	FindingUnderReplicated,
	FindingUnknownTopic,
	FindingUnreachableListener,
	FindingUnsupportedVersion,
	FindingUpgradeBlocker,
}

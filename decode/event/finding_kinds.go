package event

const (
	FindingAbandonedRequest     FindingKind = "abandoned_request"
	FindingACLDenied            FindingKind = "acl_denied"
	FindingAuthFailure          FindingKind = "auth_failure"
	FindingBrokerDown           FindingKind = "broker_down"
	FindingBrokerHangsUp        FindingKind = "broker_hangs_up"
	FindingBrokerUnresponsive   FindingKind = "broker_unresponsive"
	FindingCannotJoin           FindingKind = "cannot_join"
	FindingCommitPerRecord      FindingKind = "commit_per_record"
	FindingConnectionChurn      FindingKind = "connection_churn"
	FindingConsumerStalled      FindingKind = "consumer_stalled"
	FindingControllerFailover   FindingKind = "controller_failover"
	FindingDeadConnection       FindingKind = "dead_connection"
	FindingEmptyFetchSpin       FindingKind = "empty_fetch_spin"
	FindingGroupEmpty           FindingKind = "group_empty"
	FindingGrowingLag           FindingKind = "growing_lag"
	FindingHotPartition         FindingKind = "hot_partition"
	FindingIdleDrop             FindingKind = "idle_drop"
	FindingLeaderImbalance      FindingKind = "leader_imbalance"
	FindingLeaderMismatch       FindingKind = "leader_mismatch"
	FindingLeaderMove           FindingKind = "leader_move"
	FindingLogTruncated         FindingKind = "log_truncated"
	FindingLongRebalance        FindingKind = "long_rebalance"
	FindingMemberEvicted        FindingKind = "member_evicted"
	FindingMetadataStorm        FindingKind = "metadata_storm"
	FindingMisrouted            FindingKind = "misrouted"
	FindingNagleDelay           FindingKind = "nagle_delay"
	FindingNoCoordinator        FindingKind = "no_coordinator"
	FindingOfflinePartition     FindingKind = "offline_partition"
	FindingOffsetJump           FindingKind = "offset_jump"
	FindingOffsetReset          FindingKind = "offset_reset"
	FindingOpenTransaction      FindingKind = "open_transaction"
	FindingPacketLoss           FindingKind = "packet_loss"
	FindingPathMTU              FindingKind = "path_mtu"
	FindingProducerFenced       FindingKind = "producer_fenced"
	FindingProtocolMismatch     FindingKind = "protocol_mismatch"
	FindingQueuedWrites         FindingKind = "queued_writes"
	FindingRebalanceStorm       FindingKind = "rebalance_storm"
	FindingRejectedWrite        FindingKind = "rejected_write"
	FindingRepeatedError        FindingKind = "repeated_error"
	FindingRepeatedOffset       FindingKind = "repeated_offset"
	FindingReplicationWait      FindingKind = "replication_wait"
	FindingRequestTooLarge      FindingKind = "request_too_large"
	FindingResponsesOutOfOrder  FindingKind = "responses_out_of_order"
	FindingSessionExpired       FindingKind = "session_expired"
	FindingSlowBroker           FindingKind = "slow_broker"
	FindingThrottled            FindingKind = "throttled"
	FindingTinyBatches          FindingKind = "tiny_batches"
	FindingTLSFailure           FindingKind = "tls_failure"
	FindingTopicRecreated       FindingKind = "topic_recreated"
	FindingTransactionTimeout   FindingKind = "transaction_timeout"
	FindingUnassignedPartitions FindingKind = "unassigned_partitions"
	FindingUnconfirmedWrites    FindingKind = "unconfirmed_writes"
	FindingUnderReplicated      FindingKind = "under_replicated"
	FindingUnexplained          FindingKind = "unexplained"
	FindingUnknownTopic         FindingKind = "unknown_topic"
	FindingUnreachableListener  FindingKind = "unreachable_listener"
	FindingUnsupportedVersion   FindingKind = "unsupported_version"
	FindingUpgradeBlocker       FindingKind = "upgrade_blocker"
	FindingWrongCluster         FindingKind = "wrong_cluster"
	FindingZeroWindow           FindingKind = "zero_window"
)

var FindingKinds = []FindingKind{
	FindingAbandonedRequest,
	FindingACLDenied,
	FindingAuthFailure,
	FindingBrokerDown,
	FindingBrokerHangsUp,
	FindingBrokerUnresponsive,
	FindingCannotJoin,
	FindingCommitPerRecord,
	FindingConnectionChurn,
	FindingConsumerStalled,
	FindingControllerFailover,
	FindingDeadConnection,
	FindingEmptyFetchSpin,
	FindingGroupEmpty,
	FindingGrowingLag,
	FindingHotPartition,
	FindingIdleDrop,
	FindingLeaderImbalance,
	FindingLeaderMismatch,
	FindingLeaderMove,
	FindingLogTruncated,
	FindingLongRebalance,
	FindingMemberEvicted,
	FindingMetadataStorm,
	FindingMisrouted,
	FindingNagleDelay,
	FindingNoCoordinator,
	FindingOfflinePartition,
	FindingOffsetJump,
	FindingOffsetReset,
	FindingOpenTransaction,
	FindingPacketLoss,
	FindingPathMTU,
	FindingProducerFenced,
	FindingProtocolMismatch,
	FindingQueuedWrites,
	FindingRebalanceStorm,
	FindingRejectedWrite,
	FindingRepeatedError,
	FindingRepeatedOffset,
	FindingReplicationWait,
	FindingRequestTooLarge,
	FindingResponsesOutOfOrder,
	FindingSessionExpired,
	FindingSlowBroker,
	FindingThrottled,
	FindingTinyBatches,
	FindingTLSFailure,
	FindingTopicRecreated,
	FindingTransactionTimeout,
	FindingUnassignedPartitions,
	FindingUnconfirmedWrites,
	FindingUnderReplicated,
	FindingUnexplained,
	FindingUnknownTopic,
	FindingUnreachableListener,
	FindingUnsupportedVersion,
	FindingUpgradeBlocker,
	FindingWrongCluster,
	FindingZeroWindow,
}

package track

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/kafka"
)

// handler reads an API that reveals more than errors. Either step may be nil.
// They are called only if the request decoded, except for Produce, Fetch and
// ApiVersions.
type handler struct {
	// describe fills in the exchange's own event, and may learn which broker
	// answered. It sends nothing. Without a response it may be called twice for
	// one request, so it then changes nothing but the exchange's session.
	describe func(*exchange)
	// follow updates what is remembered, and sends the events drawn from that.
	follow func(*exchange)
}

// handlers is by API key.
type handlers []handler

func (h handlers) of(key int16) handler {
	if key < 0 || int(key) >= len(h) {
		return handler{}
	}
	return h[key]
}

// clusterState is what Metadata and the controllers' APIs all tell of.
type clusterState struct {
	brokers     *brokers
	controllers controllers
	topics      *topics
}

func newHandlers(state clusterState, groups *groups, problems *problems, zooKeeper *zooKeeper) handlers {
	topics := state.topics
	versions := &versions{}
	metadata := &metadata{clusterState: state, versions: versions}
	kraft := kraft{state}
	controller := controllerRequests{state}
	writes := writes{topics}
	fetches := fetches{newMetadataLog(state)}
	admin := admin{topics, zooKeeper}

	all := handlers{
		kmsg.Produce:     {describe: writes.describe},
		kmsg.Fetch:       {describeFetch, fetches.follow},
		kmsg.ShareFetch:  {describe: describeShareFetch},
		kmsg.ListOffsets: {describe: describeListOffsets},

		kmsg.ApiVersions:      {describeAPIVersions, versions.follow},
		kmsg.SASLHandshake:    {follow: followSASLHandshake},
		kmsg.SASLAuthenticate: {describeSASLAuthenticate, followSASLAuthenticate},

		kmsg.Metadata:                   {metadata.describe, metadata.follow},
		kmsg.DescribeCluster:            {describeClusterBrokers, metadata.followBrokers},
		kmsg.DescribeTopicPartitions:    {follow: metadata.followPartitions},
		kmsg.ListPartitionReassignments: {follow: followReassignments},

		kmsg.FindCoordinator:           {describeFindCoordinator, groups.followCoordinators},
		kmsg.OffsetCommit:              {describeOffsetCommit, followOffsetCommit},
		kmsg.TxnOffsetCommit:           {describeOffsetCommit, followOffsetCommit},
		kmsg.OffsetFetch:               {describeOffsetFetch, followOffsetFetch},
		kmsg.DescribeShareGroupOffsets: {describeOffsetFetch, followOffsetFetch},
		kmsg.OffsetForLeaderEpoch:      {describe: describeEpochEnds},

		kmsg.InitProducerID:       {describe: describeInitProducerID},
		kmsg.AddPartitionsToTxn:   {describe: describeAddPartitions},
		kmsg.EndTxn:               {follow: followEndTransaction},
		kmsg.DescribeProducers:    {follow: followDescribedProducers},
		kmsg.DescribeTransactions: {follow: followDescribedTransactions},
		kmsg.ListTransactions:     {follow: followListedTransactions},

		kmsg.JoinGroup:              {describeJoin, groups.followJoin},
		kmsg.SyncGroup:              {describeGeneration, groups.followSync},
		kmsg.Heartbeat:              {describeGeneration, groups.followClassicHeartbeat},
		kmsg.LeaveGroup:             {follow: groups.followLeave},
		kmsg.ConsumerGroupHeartbeat: {describeHeartbeat, groups.followHeartbeat},
		kmsg.ShareGroupHeartbeat:    {describeHeartbeat, groups.followHeartbeat},
		kmsg.StreamsGroupHeartbeat:  {describeHeartbeat, groups.followHeartbeat},
		kmsg.DescribeGroups:         {follow: followDescribedGroups},
		kmsg.ConsumerGroupDescribe:  {follow: followDescribedGroups},
		kmsg.ShareGroupDescribe:     {follow: followDescribedGroups},
		kmsg.StreamsGroupDescribe:   {follow: followDescribedGroups},

		kmsg.LeaderAndISR:       {describeLeaderAndISR, controller.followLeaderAndISR},
		kmsg.StopReplica:        {describeController, controller.followStopReplica},
		kmsg.UpdateMetadata:     {describeUpdateMetadata, controller.followUpdateMetadata},
		kmsg.ControlledShutdown: {follow: controller.followControlledShutdown},

		kmsg.Vote:               {describeReceiver, kraft.followVote},
		kmsg.BeginQuorumEpoch:   {describeReceiver, kraft.followBeginQuorumEpoch},
		kmsg.DescribeQuorum:     {follow: kraft.followDescribeQuorum},
		kmsg.BrokerRegistration: {describeReceiver, kraft.followRegistration},
		kmsg.BrokerHeartbeat:    {follow: kraft.followHeartbeat},
		kmsg.AlterPartition:     {follow: kraft.followAlterPartition},
		kmsg.Envelope:           {follow: envelopes{admin, problems}.follow},

		kafka.MaxKey + 1: {},
	}
	for key := range adminActions {
		all[key] = handler{follow: admin.follow}
	}
	return all
}

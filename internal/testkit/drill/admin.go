//go:build linux

package main

import (
	"context"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/internal/testkit/drill/plan"
)

// createTopic sets max.message.bytes to maxBytes.
func (c *cluster) createTopic(ctx context.Context, pair plan.Pair, maxBytes int) error {
	topic := kmsg.CreateTopicsRequestTopic{
		Topic:             pair.Topic,
		NumPartitions:     -1,
		ReplicationFactor: -1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{
			{Name: "min.insync.replicas", Value: new(strconv.Itoa(pair.MinISR))},
			{Name: "max.message.bytes", Value: new(strconv.Itoa(maxBytes))},
		},
	}
	for partition, replicas := range pair.Replicas {
		assignment := kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: replicas}
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, assignment)
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

// deleteTopic does not mind if the topic has already gone.
func (c *cluster) deleteTopic(ctx context.Context, topic string) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil
	}
	return err
}

// deny forbids one operation. It allows the others in so many words, since
// the lab's default holds only for a resource without ACLs.
func (c *cluster) deny(ctx context.Context, resource kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) error {
	allowed := kmsg.CreateACLsRequestCreation{
		ResourceType:        resource,
		ResourceName:        name,
		ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal:           "User:*",
		Host:                "*",
		Operation:           kmsg.ACLOperationAll,
		PermissionType:      kmsg.ACLPermissionTypeAllow,
	}
	denied := allowed
	denied.Operation = operation
	denied.PermissionType = kmsg.ACLPermissionTypeDeny
	request := kmsg.NewPtrCreateACLsRequest()
	request.Creations = append(request.Creations, allowed, denied)
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	return errors.Join(kerr.ErrorForCode(response.Results[0].ErrorCode), kerr.ErrorForCode(response.Results[1].ErrorCode))
}

func (c *cluster) deleteACLs(ctx context.Context) error {
	request := kmsg.NewPtrDeleteACLsRequest()
	request.Filters = []kmsg.DeleteACLsRequestFilter{{
		ResourceType:        kmsg.ACLResourceTypeAny,
		ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation:           kmsg.ACLOperationAny,
		PermissionType:      kmsg.ACLPermissionTypeAny,
	}}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Results[0].ErrorCode)
}

// setQuota removes the quota if bytesPerSecond is 0.
func (c *cluster) setQuota(ctx context.Context, clientID, key string, bytesPerSecond int) error {
	request := kmsg.NewPtrAlterClientQuotasRequest()
	request.Entries = []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: &clientID}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: float64(bytesPerSecond), Remove: bytesPerSecond == 0}},
	}}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Entries[0].ErrorCode)
}

// alterConfig removes the setting if value is nil. A broker without a name is every broker.
func (c *cluster) alterConfig(ctx context.Context, resource kmsg.ConfigResourceType, name, key string, value *string) error {
	change := kmsg.IncrementalAlterConfigsRequestResourceConfig{
		Name: key, Value: value, Op: choose(value == nil, kmsg.IncrementalAlterConfigOpDelete, kmsg.IncrementalAlterConfigOpSet),
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: resource, ResourceName: name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{change},
	}}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Resources[0].ErrorCode)
}

// deleteRecords removes those of partition 0 before an offset, as retention does.
func (c *cluster) deleteRecords(ctx context.Context, topic string, before int64) error {
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: before}}}}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

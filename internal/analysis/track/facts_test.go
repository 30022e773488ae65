package track_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/kafka/wire"
	"kafkatap/internal/testkit/kafkatest"
)

// lastOf plays a conversation to its end, and returns the last event of a kind.
func lastOf(t *testing.T, kind event.Kind, play func(*kafkatest.Conversation)) (last *event.Event) {
	t.Helper()
	c := watch(func(e *event.Event) {
		if e.Kind == kind {
			last = e.Clone()
		}
	}).Dial("app", first)
	play(c)
	c.HangUp(stream.Dialer)
	if last == nil {
		t.Fatalf("there is no %s", kind)
	}
	return last
}

// expectJSON checks that an event's JSON holds each text, and none that begins with "!".
func expectJSON(t *testing.T, e *event.Event, wants ...string) {
	t.Helper()
	encoded, err := json.Marshal(e)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range wants {
		part, absent := strings.CutPrefix(want, "!")
		if strings.Contains(string(encoded), part) == absent {
			t.Errorf("want %s in %s", want, encoded)
		}
	}
}

// batchOf returns a batch's header, padded so that large ones are skimmed.
func batchOf(first, last int64, count int32, attributes int16, size int) []byte {
	batch := kmsg.RecordBatch{
		FirstOffset: first, Magic: 2, Attributes: attributes, LastOffsetDelta: int32(last - first),
		FirstTimestamp: 1234, ProducerID: 7, NumRecords: count, Records: make([]byte, size),
	}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[8:], uint32(len(raw)-wire.BatchPrefixSize))
	return raw
}

func TestHowFarAFetchTakesItsReader(t *testing.T) {
	const transactional, marker = 0x10, 0x30
	oldMessage := (&kmsg.MessageV1{Offset: 14, MessageSize: 23, Magic: 1, Value: []byte("v")}).AppendTo(nil)
	for _, size := range []int{10, 5000} {
		batch := func(first, last int64, count int32, attributes int16) []byte {
			return batchOf(first, last, count, attributes, size)
		}
		committed := slices.Concat(batch(10, 12, 3, transactional), batch(13, 13, 1, marker))
		for name, c := range map[string]struct {
			records []byte
			aborted int64
			want    string
		}{
			"nothing":                    {nil, 0, "{0 false} {0 false}"},
			"a batch cut short":          {batch(10, 12, 3, 0)[:65], 0, "{0 false} {0 false}"},
			"a whole batch and a part":   {slices.Concat(batch(8, 12, 5, 0), batch(13, 20, 8, 0)[:65]), 0, "{13 true} {12 true}"},
			"a marker":                   {committed, 0, "{14 true} {12 true}"},
			"all aborted":                {committed, 10, "{14 true} {0 false}"},
			"aborted after committed":    {slices.Concat(committed, batch(14, 15, 2, transactional)), 14, "{16 true} {12 true}"},
			"committed after aborted":    {slices.Concat(committed, batch(14, 15, 2, transactional)), 10, "{16 true} {15 true}"},
			"an emptied batch":           {batch(10, 12, 0, 0), 0, "{13 true} {0 false}"},
			"its last records compacted": {batch(5, 12, 2, 0), 0, "{13 true} {0 false}"},
			"a message of magic 1":       {oldMessage, 0, "{15 true} {14 true}"},
		} {
			answer := kmsg.NewFetchResponseTopicPartition()
			answer.RecordBatches = c.records
			if c.aborted > 0 {
				answer.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 7, FirstOffset: c.aborted}}
			}
			p := lastOf(t, event.Exchange, func(c *kafkatest.Conversation) {
				c.Exchange(&kmsg.FetchRequest{Version: 11, Topics: []kmsg.FetchRequestTopic{fetchOf("a", 1, 10)}},
					&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Topic: "a", Partitions: []kmsg.FetchResponseTopicPartition{answer}}}})
			}).Partitions[0]
			if got := fmt.Sprint(p.NextOffset, p.LastOffset); got != c.want {
				t.Errorf("%s, %d bytes: next and last are %s, want %s", name, size, got, c.want)
			}
		}
	}
}

func TestWhatAnExchangeSays(t *testing.T) {
	fetch := &kmsg.FetchRequest{Version: 12, MaxWaitMillis: 500, MinBytes: 1, IsolationLevel: 1, Topics: []kmsg.FetchRequestTopic{fetchOf("a", 2, 10)}}
	fetched := func(stable, diverges int64) *kmsg.FetchResponse {
		p := kmsg.NewFetchResponseTopicPartition()
		p.HighWatermark = 20
		p.LastStableOffset = stable
		p.DivergingEpoch.EndOffset = diverges
		return &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Topic: "a", Partitions: []kmsg.FetchResponseTopicPartition{p}}}}
	}
	commit := &kmsg.OffsetCommitRequest{Version: 8, Group: "g", Generation: 4, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: "a", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: 5}, {Partition: 1, Offset: 6}}},
	}}
	join := func(version int16, protocolType string) *kmsg.JoinGroupRequest {
		subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{"a", "b"}}).AppendTo(nil)
		return &kmsg.JoinGroupRequest{
			Version: version, Group: "g", ProtocolType: protocolType, SessionTimeoutMillis: 6, RebalanceTimeoutMillis: 60,
			Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}, {Name: "sticky", Metadata: subscription}},
		}
	}
	for name, c := range map[string]struct {
		request  kmsg.Request
		response kmsg.Response
		want     []string
	}{
		"an open transaction": {fetch, fetched(10, -1), []string{`"max_wait_ms":500,"min_bytes":1,"read_committed":true`, `"last_stable_offset":10`, "!epoch_end"}},
		"a diverging epoch":   {fetch, fetched(20, 7), []string{`"epoch_end_offset":7`, "!last_stable"}},
		"no answer":           {fetch, nil, []string{`"partition":0,"records":0,"bytes":0,"offset":10}`, `"partition":1,"records":0,"bytes":0,"offset":10}`}},
		"a lost session":      {fetch, &kmsg.FetchResponse{ErrorCode: 70}, []string{`"errors":["FETCH_SESSION_ID_NOT_FOUND"]`, "!partitions"}},
		"a write": {
			&kmsg.ProduceRequest{Version: 9, Acks: 1, Topics: []kmsg.ProduceRequestTopic{{Topic: "a", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batchOf(0, 0, 1, 0, 5000)}}}}},
			nil, []string{`"timestamp":1234`},
		},
		"an unanswered commit": {commit, nil, []string{`"generation":4`, `"offset":5}`, `"offset":6}`}},
		"a refused commit": {
			commit, &kmsg.OffsetCommitResponse{Topics: []kmsg.OffsetCommitResponseTopic{{Topic: "a", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{Partition: 1, ErrorCode: 22}, {}}}}},
			[]string{`"offset":5}`, `"offset":6,"error_code":22}`},
		},
		"an epoch's end": {
			&kmsg.OffsetForLeaderEpochRequest{Version: 3, ReplicaID: -1},
			&kmsg.OffsetForLeaderEpochResponse{Topics: []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "a", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 9}}}}},
			[]string{`"epoch_end_offset":9`, "!replica_id"},
		},
		"a transaction's partitions": {
			&kmsg.AddPartitionsToTxnRequest{Version: 3, Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "a", Partitions: []int32{3}}}},
			&kmsg.AddPartitionsToTxnResponse{Topics: []kmsg.AddPartitionsToTxnResponseTopic{{Topic: "a", Partitions: []kmsg.AddPartitionsToTxnResponseTopicPartition{{Partition: 3, ErrorCode: 51}}}}},
			[]string{`{"topic":"a","partition":3,"records":0,"bytes":0,"error_code":51}`},
		},
		"a broker's check of them": {
			&kmsg.AddPartitionsToTxnRequest{Version: 4, Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{Topics: []kmsg.AddPartitionsToTxnRequestTransactionTopic{{Topic: "a", Partitions: []int32{3}}}}}},
			&kmsg.AddPartitionsToTxnResponse{ErrorCode: 31}, []string{`"partition":3,"records":0,"bytes":0,"error_code":31}`},
		},
		"a join":            {join(5, "consumer"), nil, []string{`"topics":["a","b"]`, `"protocol_type":"consumer","protocols":["range","sticky"],"session_timeout_ms":6,"rebalance_timeout_ms":60`}},
		"Connect's, of old": {join(0, "connect"), nil, []string{"!topics", `"rebalance_timeout_ms":6}`}},
		"a heartbeat":       {&kmsg.HeartbeatRequest{Generation: 3}, nil, []string{`"generation":3`}},
		"a new member": {
			&kmsg.ConsumerGroupHeartbeatRequest{RebalanceTimeoutMillis: 60, SubscribedTopicNames: []string{"a"}}, nil,
			[]string{`"topics":["a"]`, `"generation":0`, `"rebalance_timeout_ms":60`},
		},
		"what it owns is no subscription": {
			&kmsg.ConsumerGroupHeartbeatRequest{MemberEpoch: 2, RebalanceTimeoutMillis: -1, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{{TopicID: [16]byte{1}}}}, nil,
			[]string{"!topics", `"generation":2`, "!rebalance_timeout_ms"},
		},
		"a new producer": {
			&kmsg.InitProducerIDRequest{TransactionalID: new("t"), TransactionTimeoutMillis: 3000}, &kmsg.InitProducerIDResponse{ProducerID: 8},
			[]string{`"timeout_ms":3000`, `"producer_id":8`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectJSON(t, lastOf(t, event.Exchange, func(conn *kafkatest.Conversation) { conn.Exchange(c.request, c.response) }), c.want...)
		})
	}
}

func TestWhatIsDrawnFromAnExchange(t *testing.T) {
	for name, c := range map[string]struct {
		kind     event.Kind
		request  kmsg.Request
		response kmsg.Response
		want     []string
	}{
		"a partition's message": {
			event.APIError, &kmsg.ProduceRequest{Version: 9, Acks: 1},
			&kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Topic: "a", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: 19, ErrorMessage: new("why")}}}}},
			[]string{`"error_message":"why"`, "!routine"},
		},
		"the normal course": {event.APIError, &kmsg.HeartbeatRequest{}, &kmsg.HeartbeatResponse{ErrorCode: 27}, []string{`"routine":true`}},
		"a session's lifetime": {
			event.Auth, &kmsg.SASLAuthenticateRequest{Version: 1}, &kmsg.SASLAuthenticateResponse{SessionLifetimeMillis: 9000}, []string{`"timeout_ms":9000`},
		},
		"the leader's assignment": {
			event.Rebalance, &kmsg.SyncGroupRequest{Version: 5, ProtocolType: new("consumer"), GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: "m"}}},
			&kmsg.SyncGroupResponse{}, []string{`"complete":true,"protocol_type":"consumer"`},
		},
		"a follower's": {event.Rebalance, &kmsg.SyncGroupRequest{}, &kmsg.SyncGroupResponse{}, []string{"!complete"}},
		"described producers": {
			event.TransactionState, &kmsg.DescribeProducersRequest{},
			&kmsg.DescribeProducersResponse{Topics: []kmsg.DescribeProducersResponseTopic{{Topic: "a", Partitions: []kmsg.DescribeProducersResponseTopicPartition{{
				ActiveProducers: []kmsg.DescribeProducersResponseTopicPartitionActiveProducer{{ProducerID: 7, LastTimestamp: 1000}, {ProducerID: 8, CurrentTxnStartOffset: -1}},
			}}}}},
			[]string{`"producer_id":7`, `"offset":0`, `"first":"1970-01-01T00:00:01Z"`},
		},
		"described transactions": {
			event.TransactionState, &kmsg.DescribeTransactionsRequest{},
			&kmsg.DescribeTransactionsResponse{TransactionStates: []kmsg.DescribeTransactionsResponseTransactionState{
				{TransactionalID: "open", State: "Ongoing", TimeoutMillis: 60, Topics: []kmsg.DescribeTransactionsResponseTransactionStateTopic{{Topic: "a", Partitions: []int32{2}}}},
				{TransactionalID: "done", State: "CompleteCommit"},
			}},
			[]string{`"topic":"a","partition":2,"transactional_id":"open"`, `"timeout_ms":60`, `"state":"Ongoing"`, "!first"},
		},
		"listed transactions": {
			event.TransactionState, &kmsg.ListTransactionsRequest{},
			&kmsg.ListTransactionsResponse{TransactionStates: []kmsg.ListTransactionsResponseTransactionState{{TransactionalID: "open", TransactionState: "PrepareAbort"}, {TransactionState: "Empty"}}},
			[]string{`"transactional_id":"open"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectJSON(t, lastOf(t, c.kind, func(conn *kafkatest.Conversation) { conn.Exchange(c.request, c.response) }), c.want...)
		})
	}
}

func TestAWaitingFetchLeavesItsSessionAlone(t *testing.T) {
	var got []string
	tracker := track.New(event.Func(func(e *event.Event) {
		if len(e.Partitions) == 2 {
			got = append(got, fmt.Sprint(e.Kind, " ", e.Partitions[0].Offset.Value, " ", e.Partitions[1].Offset.Value))
		}
	}), track.Options{})
	s := kafkatest.NewScene(decode.New(decode.Handler{Exchange: func(x *decode.Exchange) {
		if x.Outcome == decode.Unanswered {
			tracker.Waiting(x)
		}
		tracker.Exchange(x)
	}}, decode.Options{}))
	c := s.Dial("app", first)
	c.Exchange(&kmsg.FetchRequest{Version: 11, Topics: []kmsg.FetchRequestTopic{fetchOf("a", 2, 5)}}, &kmsg.FetchResponse{})
	c.Exchange(&kmsg.FetchRequest{Version: 11, SessionEpoch: 1, Topics: []kmsg.FetchRequestTopic{fetchOf("a", 1, 9)}}, nil)
	s.Wait(time.Minute)
	c.HangUp(stream.Dialer)
	if want := []string{"request_waiting 9 5", "exchange 9 5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatAdminClientsTryAndDoWithout(t *testing.T) {
	got := told{describe: errorLevels}
	s := watch(got.add)
	c := s.Dial("monitor", first)
	describeGroup := func(code int16) {
		c.Exchange(&kmsg.ConsumerGroupDescribeRequest{}, &kmsg.ConsumerGroupDescribeResponse{Groups: []kmsg.ConsumerGroupDescribeResponseGroup{{ErrorCode: code}}})
	}
	for range 10 {
		describeGroup(69)
		s.Wait(10 * time.Second)
	}
	describeGroup(30)
	describe(s.Dial("topics", second), "a", twoBrokers, 1, 1, 1)
	for _, tool := range []string{"topics", "reassign-partitions"} {
		s.Dial(tool, first).Exchange(&kmsg.ListPartitionReassignmentsRequest{}, &kmsg.ListPartitionReassignmentsResponse{ErrorCode: 31})
	}
	got.expect(t,
		"ConsumerGroupDescribe GROUP_ID_NOT_FOUND debug routine=true",
		"ConsumerGroupDescribe GROUP_AUTHORIZATION_FAILED warn routine=false",
		"ListPartitionReassignments CLUSTER_AUTHORIZATION_FAILED debug routine=true",
		"ListPartitionReassignments CLUSTER_AUTHORIZATION_FAILED warn routine=false")
}

func TestAShareFetchCountsWhatWasAcquired(t *testing.T) {
	e := lastOf(t, event.Exchange, func(c *kafkatest.Conversation) {
		c.Exchange(&kmsg.ShareFetchRequest{Version: 1}, &kmsg.ShareFetchResponse{Topics: []kmsg.ShareFetchResponseTopic{{Partitions: []kmsg.ShareFetchResponseTopicPartition{{
			Records:         slices.Concat(batchOf(0, 9, 10, 0, 10), batchOf(10, 19, 10, 0, 5000)),
			AcquiredRecords: []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{{FirstOffset: 2, LastOffset: 2}, {FirstOffset: 8, LastOffset: 11}},
		}}}}})
	})
	if !e.Records.Is(5) {
		t.Errorf("%v records, want 5", e.Records)
	}
}

func TestAFetchLineNamesThePartitionThatMatters(t *testing.T) {
	for want, answers := range map[string][]kmsg.FetchResponseTopicPartition{
		"for a: 0 records":                        nil,
		"for a-0 at offset 10: 0 records":         {{}},
		"for a-1 at offset 10 and 1 more: 1 reco": {{}, {Partition: 1, RecordBatches: batchOf(10, 10, 1, 0, 10)}},
		"for a-1 at offset 10 and 1 more: 2 reco": {{RecordBatches: batchOf(10, 11, 2, 0, 10)}, {Partition: 1, ErrorCode: 1}},
	} {
		e := lastOf(t, event.Exchange, func(c *kafkatest.Conversation) {
			c.Exchange(&kmsg.FetchRequest{Version: 11, Topics: []kmsg.FetchRequestTopic{fetchOf("a", 2, 10)}},
				&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Topic: "a", Partitions: answers}}})
		})
		if !strings.Contains(e.Message(), want) {
			t.Errorf("%q lacks %q", e.Message(), want)
		}
	}
}

func TestOnlyTokenAuthMeansADelegationToken(t *testing.T) {
	for extensions, want := range map[string]bool{"": false, ",tokenauth=false": false, ",x=y,tokenauth=true": true} {
		e := lastOf(t, event.Auth, func(c *kafkatest.Conversation) {
			c.Exchange(&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "SCRAM-SHA-512"}, &kmsg.SASLHandshakeResponse{})
			c.Exchange(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("n,,n=id,r=nonce" + extensions)}, &kmsg.SASLAuthenticateResponse{ErrorCode: 58})
		})
		if e.DelegationToken != want {
			t.Errorf("%q gives %v", extensions, e.DelegationToken)
		}
	}
}

package redact

import (
	"testing"

	"kafkatap/internal/kafka"
	"kafkatap/internal/kafka/schema"
)

const isSecret, harmless = true, false

// bytesFields has every field of the kind Bytes. Nothing in such a field says
// what it holds, so a person must decide for each one that Kafka adds.
var bytesFields = map[string]bool{
	"SaslAuthenticate request.sasl_auth_bytes":                     isSecret,
	"SaslAuthenticate response.sasl_auth_bytes":                    isSecret,
	"CreateDelegationToken response.hmac":                          isSecret,
	"RenewDelegationToken request.hmac":                            isSecret,
	"ExpireDelegationToken request.hmac":                           isSecret,
	"DescribeDelegationToken response.token_details.hmac":          isSecret,
	"AlterUserScramCredentials request.upsertions.salt":            isSecret,
	"AlterUserScramCredentials request.upsertions.salted_password": isSecret,
	"Envelope request.request_data":                                isSecret,
	"Envelope response.response_data":                              isSecret,
	"FetchSnapshot response.topics.partitions.bytes":               isSecret,

	"JoinGroup request.protocols.metadata":                     harmless,
	"JoinGroup response.members.protocol_metadata":             harmless,
	"SyncGroup request.group_assignment.member_assignment":     harmless,
	"SyncGroup response.member_assignment":                     harmless,
	"DescribeGroups response.groups.members.protocol_metadata": harmless,
	"DescribeGroups response.groups.members.member_assignment": harmless,
	"Envelope request.request_principal":                       harmless,
	"Envelope request.client_host_address":                     harmless,
	"PushTelemetry request.metrics":                            harmless,
}

func TestEveryBytesFieldIsSecretOrHarmless(t *testing.T) {
	found := map[string]bool{}
	for key, api := range schema.APIs() {
		name := kafka.APIName(int16(key))
		findBytes(found, name+" request", api.Request)
		findBytes(found, name+" response", api.Response)
	}
	for path, redacted := range found {
		want, listed := bytesFields[path]
		if !listed {
			t.Errorf("%q is not listed: decide whether it can hold a secret", path)
		} else if redacted != want {
			t.Errorf("%q: IsSecret is %v", path, redacted)
		}
	}
	for path := range bytesFields {
		if _, exists := found[path]; !exists {
			t.Errorf("%q is listed, and no message has it", path)
		}
	}
}

// findBytes notes for each field of the kind Bytes whether it is redacted.
func findBytes(found map[string]bool, path string, fields []schema.Field) {
	for _, f := range fields {
		if f.Kind == schema.Bytes {
			found[path+"."+f.Name] = IsSecret(schema.Value{}, schema.Value{Field: &f})
		}
		findBytes(found, path+"."+f.Name, f.Fields)
	}
}

package plan

import "math/rand/v2"

// makeFaultBite overrides the settings under which the fault would do nothing.
func (p *Plan) makeFaultBite(r *rand.Rand) {
	v := &p.Victims
	switch p.Fault {
	case Forget:
		// Only a timeout frees the client, and it should come within the capture.
		v.RequestTimeoutMillis = between(r, 6000, 12000)
		v.DeliveryTimeoutMillis = 120000
	case MTU, Quota:
		v.RecordBytes = between(r, 1600, 4000)
	case ACL:
		// A client that does not log in is the lab's super user.
		v.SASL = true
	case PollInterval:
		// librdkafka wants no less than the session timeout, and the broker no less than 6 s of that.
		v.SessionTimeoutMillis = 6000
		v.PollIntervalMillis = 6000
		v.HeartbeatMillis = 1000
		p.FaultMillis = between(r, 14000, 20000)
	case StopsCommitting:
		// The others commit whatever they have delivered, unasked.
		if v.Library == Java || v.Library == Librdkafka || v.Library == KafkaJS {
			v.AutoCommit = false
		}
		v.CommitIntervalMillis = 1000
		p.FaultMillis = between(r, 14000, 20000)
	case OpenTransaction:
		v.ReadCommitted = true
	case TooLarge:
		v.RecordBytes = min(v.RecordBytes, 700)
	case BelowMinISR:
		// Its only partition is led elsewhere once the broker has stopped.
		v.Replicas = [][]int32{{p.Broker, p.Broker%Brokers + 1}}
		v.MinISR = 2
	case Unreplicated:
		v.Replicas = [][]int32{{p.Broker, p.Broker%Brokers + 1}}
	case ClientFrozen:
		v.SessionTimeoutMillis = oneOf(r, 6000, 45000)
		v.HeartbeatMillis = 1000
	case SeeksAhead, RecordsDeleted:
		// The consumer is still draining a backlog when the fault comes.
		v.Replicas = v.Replicas[:1]
		v.Backlog = 3500
		v.RecordBytes = 100
		v.WorkMillis = 20
		p.FaultMillis = 8000
	}
}

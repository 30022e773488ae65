package event

// Party is one side of a connection.
type Party string

// The two sides.
const (
	PartyClient Party = "client"
	PartyBroker Party = "broker"
)

// Trouble is what TCP shows of the path between a client and a broker.
type Trouble string

// The kinds of trouble.
const (
	// TroubleRetransmission is a run of segments that had to be sent again.
	TroubleRetransmission Trouble = "retransmission"
	// TroubleZeroWindow is a receiver that has stopped reading.
	TroubleZeroWindow Trouble = "zero_window"
	// TroubleSlowFrame is a frame whose sender paused until its start was acknowledged.
	TroubleSlowFrame Trouble = "slow_frame"
)

// Violation is a rule of the protocol that one side broke.
type Violation string

// The violations.
const (
	// ViolationOutOfOrder is a response that overtook an earlier request's.
	ViolationOutOfOrder Violation = "out_of_order"
	// ViolationAbandonedRequest is a request that was begun, and followed by another.
	ViolationAbandonedRequest Violation = "abandoned_request"
)

package event

// FindingKind is the kind of a finding or of an impact.
type FindingKind string

// The kinds of impact. docs/impacts.md describes each.
const (
	ImpactWriteStall     FindingKind = "write_stall"
	ImpactWriteLost      FindingKind = "write_lost"
	ImpactReadStall      FindingKind = "read_stall"
	ImpactReprocess      FindingKind = "reprocess"
	ImpactRecordsSkipped FindingKind = "records_skipped"
	ImpactCannotConnect  FindingKind = "cannot_connect"
)

// ImpactKinds lists the kinds of impact.
var ImpactKinds = []FindingKind{ImpactWriteStall, ImpactWriteLost, ImpactReadStall, ImpactReprocess, ImpactRecordsSkipped, ImpactCannotConnect}

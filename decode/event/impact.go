package event

// The kinds of impact, which an impact event has in its kind field.
const (
	WriteStall     = "write_stall"
	WriteLost      = "write_lost"
	ReadStall      = "read_stall"
	Reprocess      = "reprocess"
	RecordsSkipped = "records_skipped"
	CannotConnect  = "cannot_connect"
)

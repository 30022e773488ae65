package bounded

// The defaults of the limits that several tables share.
const (
	DefaultMaxPartitions = 500_000
	DefaultMaxGroups     = 100_000
	DefaultMaxClients    = 100_000
	// DefaultMaxFindings is for each kind, so that one kind cannot crowd out another.
	DefaultMaxFindings = 1000
)

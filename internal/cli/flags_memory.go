package cli

import (
	"cmp"
	"os"

	"github.com/spf13/pflag"

	"kafkatap/internal/bounded/budget"
)

// memoryFlag is --max-memory. It is 0 unless it was given.
type memoryFlag struct{ size byteSize }

func (f *memoryFlag) add(flags *pflag.FlagSet) {
	flags.Var(&f.size, "max-memory", "memory for the whole process, kept to by observing less (default 256MiB, or 3/4 of the cgroup's limit if that is less)")
	flags.Lookup("max-memory").DefValue = ""
}

// bytes returns the budget.
func (f *memoryFlag) bytes() (int64, error) {
	if least := byteSize(budget.Least); f.size != 0 && f.size < least {
		return 0, usageErrorf("--max-memory must be at least %s", &least)
	}
	return cmp.Or(int64(f.size), max(budget.ForMachine(os.DirFS("/")), budget.Least)), nil
}

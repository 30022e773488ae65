// Command kafkatap shows what Kafka clients and brokers say to each other, and
// what is going wrong.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/bounded/startup"
	"kafkatap/internal/cli"
)

func main() {
	// A closed pipe must be an error to handle: the proxy carries on without its reader.
	signal.Ignore(syscall.SIGPIPE)
	// Nothing reads the heap profile, which a library would leave switched on.
	runtime.MemProfileRate = 0
	budget.OwnHeap()
	startup.ReleaseTables()
	startup.ReleasePages()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal drains. With the handler gone, the second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

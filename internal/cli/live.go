package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafkatap"
	"kafkatap/capture"
	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/source/keys"
	"kafkatap/internal/source/probe"
	"kafkatap/internal/text"
)

type liveFlags struct {
	events        eventFlags
	packets       captureFlags
	cluster       clusterFlags
	sidecar       sidecarFlags
	device        string
	list          bool
	promiscuous   bool
	count         limit
	buffer        byteSize
	save          string
	saveKeys      string
	pids          pidList
	listProcesses bool
}

func init() { commands = append(commands, newLiveCommand) }

func newLiveCommand() *cobra.Command {
	var f liveFlags
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Print the events on a network interface (Linux)",
		Long: `Print the events on a network interface as they happen. This needs Linux and
CAP_NET_RAW. Elsewhere, use: tcpdump -U -w - | kafkatap read -

With --pid, print only the connections of a running process, and decrypt their
TLS with keys taken from it. This needs more privileges: see docs/tls.md.`,
		Example: `  sudo kafkatap live
  sudo kafkatap live -i eth0 --port 9092 -w incident.pcapng
  sudo kafkatap live --pid 4242`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&f.list, "list-interfaces", "D", false, "list the interfaces, and exit")
	flags.BoolVar(&f.promiscuous, "promiscuous", false, "also capture frames meant for other hosts, as on a mirror port")
	flags.VarP(&f.count, "count", "c", "stop after this many packets")
	flags.Var(&f.pids, "pid", "only the connections of these processes, with TLS decrypted; may be repeated")
	flags.BoolVar(&f.listProcesses, "list-processes", false, "list the processes that talk to Kafka, and exit")
	return cmd
}

// add adds the flags that live shares with run.
func (f *liveFlags) add(cmd *cobra.Command) {
	f.buffer = capture.DefaultBufferBytes
	f.events.add(cmd)
	f.packets.add(cmd)
	f.cluster.add(cmd, "ask this cluster for topic names and broker ids")
	flags := cmd.Flags()
	f.sidecar.add(flags)
	flags.StringVarP(&f.device, "interface", "i", capture.AnyInterface, "interface to capture on")
	flags.VarP(&f.buffer, "buffer", "B", "size of the kernel's capture buffer")
	flags.StringVarP(&f.save, "write", "w", "", "also save the raw packets, passwords and all, to this pcapng `file`")
	flags.StringVar(&f.saveKeys, "save-keys", "", "save the TLS keys taken from processes to this new `file`, for --keylog")
}

func (f *liveFlags) run(cmd *cobra.Command) error {
	switch {
	case f.list:
		return listInterfaces(cmd.OutOrStdout())
	case f.listProcesses:
		return listProcesses(cmd.OutOrStdout(), cmd.ErrOrStderr(), f.packets.ports)
	case len(f.pids) == 0 && f.saveKeys != "":
		return usageErrorf("--save-keys needs --pid")
	case len(f.pids) == 0:
		return f.capture(cmd, drops, nil, func() {})
	}
	watcher, closeAll, err := newWatcher(cmd, f.saveKeys)
	if err != nil {
		return err
	}
	defer closeAll()
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	cmd.SetContext(ctx)
	return f.capture(cmd, drops, watcher, func() {
		go func() {
			watcher.AwaitEnd()
			if ctx.Err() == nil {
				say(cmd.ErrOrStderr(), "every process of --pid has ended")
			}
			stop()
		}()
	})
}

// capture calls started once packets are being captured. watcher may be nil.
func (f *liveFlags) capture(cmd *cobra.Command, pace pace, watcher *keys.Watcher, started func()) error {
	cmd.SetErr(newLossyStderr(cmd.ErrOrStderr()))
	if err := f.shareMemory(cmd, watcher); err != nil {
		return err
	}
	options, err := f.packets.options()
	if err != nil {
		return err
	}
	names, err := f.askFirstNames(cmd.Context())
	if err != nil {
		return err
	}
	release, err := awaitPipeReader(cmd, f.save)
	if err != nil {
		return err
	}
	defer release()
	w, err := f.sidecar.watch(cmd, &f.events, pace, 0)
	if err != nil {
		return err
	}
	f.packets.addFiles(&w.options)
	w.options.Wrap = w.sidecar.CountKernelDrops
	if watcher != nil {
		w.attached = true
		w.options.Wrap = func(next stream.Sink) stream.Sink { return watcher.Wrap(w.sidecar.CountKernelDrops(next)) }
	}
	// This comes late, so that a mistake in the flags leaves the processes untouched.
	if len(f.pids) > 0 {
		if err := watcher.Attach(w.ctx, f.pids); err != nil {
			w.printer.End()
			return w.finish(nil, err)
		}
	}
	tap := w.tap()
	if names != nil {
		names.giveTo(w.ctx, tap)
		var asking sync.WaitGroup
		asking.Go(func() { names.keepAsking(w.ctx, tap, cmd.ErrOrStderr()) })
		defer asking.Wait()
	}
	live := capture.LiveOptions{
		Options:     options,
		Interface:   f.device,
		Promiscuous: f.promiscuous,
		Count:       int64(f.count),
		BufferBytes: int(f.buffer),
		Save:        f.save,
		Ignore:      w.sidecar.Owns,
		Started: func() {
			say(cmd.ErrOrStderr(), "capturing on "+f.device)
			w.sidecar.Ready(w.ctx)
			started()
		},
	}
	var stats capture.Stats
	listen := func() (err error) {
		stats, err = tap.Live(w.ctx, live)
		return err
	}
	if watcher == nil {
		err = listen()
		return w.finish(&stats, err)
	}
	err = watcher.InNetwork(listen)
	if others := watcher.LeftOut(); others > 0 {
		stats.Connections -= others
		stats.Notes = append(stats.Notes, "Left out "+text.Counted(others, "connection")+" of other processes.")
	}
	return w.finish(&stats, err)
}

// shareMemory starts the budget. The kernel's buffers are a part of it.
func (f *liveFlags) shareMemory(cmd *cobra.Command, watcher *keys.Watcher) error {
	memory, err := f.sidecar.memory.bytes()
	if err != nil {
		return err
	}
	eighth := byteSize(memory / 8)
	if !cmd.Flags().Changed("buffer") {
		f.buffer = min(f.buffer, eighth)
	}
	if !cmd.Flags().Changed("max-reorder") {
		f.packets.maxReorder = min(f.packets.maxReorder, eighth)
	}
	if int64(f.buffer) > memory/2 {
		say(cmd.ErrOrStderr(), "warning: --buffer is more than half of --max-memory, so it comes on top of that")
	} else {
		memory -= int64(f.buffer)
	}
	if watcher != nil {
		memory -= keys.KernelBytes
	}
	budget.Set(memory)
	return nil
}

// clusterNames is what the cluster of -b last said of its topics and brokers.
type clusterNames struct {
	options probe.Options
	answer  *kmsg.MetadataResponse
}

// askFirstNames returns nil without -b.
func (f *liveFlags) askFirstNames(ctx context.Context) (*clusterNames, error) {
	if !f.cluster.given() {
		return nil, nil
	}
	options, err := f.cluster.options()
	if err != nil {
		return nil, err
	}
	answer, err := probe.Metadata(ctx, options)
	return &clusterNames{options, answer}, err
}

func (n *clusterNames) giveTo(ctx context.Context, tap *kafkatap.Tap) {
	ctx, cancel := context.WithTimeout(ctx, n.options.Timeout)
	defer cancel()
	tap.Learn(ctx, n.answer)
}

// keepAsking outlasts failures: the cluster may be what is being debugged.
func (n *clusterNames) keepAsking(ctx context.Context, tap *kafkatap.Tap, stderr io.Writer) {
	// This is how often Kafka's own clients refresh their metadata.
	const period = 5 * time.Minute
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		}
		answer, err := probe.Metadata(ctx, n.options)
		if err == nil {
			n.answer = answer
			n.giveTo(ctx, tap)
		} else if ctx.Err() == nil {
			say(stderr, "new topics may go without names for now: "+err.Error())
		}
	}
}

func listInterfaces(stdout io.Writer) error {
	devices, err := capture.Interfaces()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, device := range devices {
		state := "down"
		if device.Up {
			state = "up"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", device.Name, state, strings.Trim(fmt.Sprint(device.Addrs), "[]"))
	}
	return table.Flush()
}

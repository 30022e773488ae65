package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
)

type liveFlags struct {
	events      eventFlags
	packets     captureFlags
	cluster     clusterFlags
	sidecar     sidecarFlags
	device      string
	list        bool
	promiscuous bool
	count       limit
	buffer      byteSize
	save        string
}

func init() { commands = append(commands, newLiveCommand) }

func newLiveCommand() *cobra.Command {
	f := liveFlags{buffer: capture.DefaultBufferBytes}
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Print the events on a network interface (Linux)",
		Long: `Print the events on a network interface as they happen. This needs Linux and
CAP_NET_RAW. Elsewhere, use: tcpdump -U -w - | kafkatap read -`,
		Example: `  sudo kafkatap live
  sudo kafkatap live -i eth0 --port 9092 -w incident.pcapng`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.events.add(cmd)
	f.packets.add(cmd)
	f.cluster.add(cmd, "ask this cluster for topic names and broker ids")
	flags := cmd.Flags()
	f.sidecar.add(flags)
	flags.StringVarP(&f.device, "interface", "i", capture.AnyInterface, "interface to capture on")
	flags.BoolVarP(&f.list, "list-interfaces", "D", false, "list the interfaces, and exit")
	flags.BoolVar(&f.promiscuous, "promiscuous", false, "also capture frames meant for other hosts, as on a mirror port")
	flags.VarP(&f.count, "count", "c", "stop after this many packets")
	flags.VarP(&f.buffer, "buffer", "B", "size of the kernel's capture buffer")
	flags.StringVarP(&f.save, "write", "w", "", "also save the raw packets, passwords and all, to this pcapng `file`")
	return cmd
}

func (f *liveFlags) run(cmd *cobra.Command) error {
	if f.list {
		return listInterfaces(cmd.OutOrStdout())
	}
	var keys tlsdecrypt.KeyLog
	options, err := f.packets.options(&keys)
	if err == nil && f.packets.keyLog != "" {
		err = keys.Follow(f.packets.keyLog)
	}
	if err != nil {
		return err
	}
	release, err := awaitPipeReader(cmd, f.save)
	if err != nil {
		return err
	}
	defer release()
	w, err := f.sidecar.watch(cmd, &f.events, drops, 0)
	if err != nil {
		return err
	}
	stopAsking, err := f.supplyNames(w.watch)
	if err != nil {
		return w.finish(nil, err)
	}
	defer stopAsking()
	stats, err := capture.Live(w.ctx, tlsdecrypt.New(w.Sink(), &keys), capture.LiveOptions{
		Options: options, Interface: f.device, Promiscuous: f.promiscuous, Count: int64(f.count), BufferBytes: int(f.buffer), Save: f.save,
		Ignore: w.owns,
		Started: func() {
			say(cmd.ErrOrStderr(), "capturing on "+f.device)
			w.ready()
		},
	})
	return w.finish(&stats, err)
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

package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"kafkatap/internal/text"
	"kafkatap/proxy"
	"kafkatap/proxy/fault"
)

func init() { commands = append(commands, newProxyCommand) }

func newProxyCommand() *cobra.Command {
	var f proxyFlags
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Forward Kafka connections, and print their events",
		Long: `Forward Kafka connections, and print their events. Clients bootstrap from the
listen address, and are told a port of the proxy's for each broker. With
--transparent they need no change: see 'kafkatap redirect --help'.

A fault is one of
  error=NAME  delay=TIME  throttle=TIME  drop-response  disconnect  max-version=RELEASE
and any of these scopes, joined by commas:
  api=  topic=  partition=  client-id=  broker=  rate=  count=  after=  for=  seed=`,
		Example: `  kafkatap proxy -b broker-1:9092          # then point clients at 127.0.0.1:19092
  kafkatap proxy -b broker-1:9093 --command-config client.properties
  kafkatap proxy -b localhost:29092 --dial-map kafka:9092=localhost:29092
  kafkatap proxy -b broker-1:9092 --fault error=NOT_LEADER_OR_FOLLOWER,api=Produce,topic=orders,count=3
  kafkatap proxy -b broker-1:9092 --http :9464 -w kafka.pcapng --rotate-size 100MiB
  sudo kafkatap redirect apply && sudo kafkatap proxy --transparent`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.events.add(cmd)
	f.sidecar.add(cmd.Flags())
	f.save.add(cmd.Flags())
	f.add(cmd.Flags())
	return cmd
}

func (f *proxyFlags) run(cmd *cobra.Command) error {
	faults, err := f.parse()
	if err != nil {
		return exitError{exitUsage, err}
	}
	f.config.Log = zap.New(sayCore{zapcore.NewNopCore(), cmd.ErrOrStderr()})
	if err := f.secure(); err != nil {
		return err
	}
	if len(faults) > 0 {
		f.config.Hooks = append(f.config.Hooks, fault.New(faults).Hook)
	}

	release, err := awaitPipeReader(cmd, f.save.path)
	if err != nil {
		return err
	}
	defer release()
	w, err := f.sidecar.watch(cmd, &f.events, neverStops, f.config.Mark)
	if err != nil {
		return err
	}
	recording := f.save.recorder(w)
	f.config.Sink = w.Sink()
	if recording != nil {
		f.config.Sink = recording
	}
	p, err := proxy.Listen(f.config)
	if err != nil {
		return w.finish(nil, err)
	}
	// Only now, so that a second proxy started by mistake spares the first's file.
	if recording != nil {
		if err := recording.Start(); err != nil {
			w.cancel()
			p.Serve(w.ctx)
			return w.finish(nil, err)
		}
	}
	// The proxy is ready from here on, whatever the cluster's state.
	say(cmd.ErrOrStderr(), f.greeting(p))
	w.ready()
	p.Serve(w.ctx)
	if recording != nil {
		recording.Close()
	}
	return w.finish(nil, nil)
}

func (f *proxyFlags) greeting(p *proxy.Proxy) string {
	line := fmt.Sprintf("listening on %s; use it as the clients' bootstrap server", p.Addr())
	if f.config.Transparent {
		line = fmt.Sprintf("listening on %s for redirected connections", p.Addr())
	}
	if len(f.faultSpecs) > 0 {
		line += "; " + text.Counted(int64(len(f.faultSpecs)), "fault") + " will be injected"
	}
	return line
}

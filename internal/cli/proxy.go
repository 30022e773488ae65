package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"kafkatap/decode/stream"
	"kafkatap/internal/bounded/budget"
	"kafkatap/internal/clientconfig"
	"kafkatap/internal/intercept/login"
	"kafkatap/internal/intercept/pcapwriter"
	"kafkatap/internal/intercept/redirect"
	"kafkatap/internal/text"
	"kafkatap/proxy"
	"kafkatap/proxy/fault"
)

// proxyFlags are the flags of the proxy command.
type proxyFlags struct {
	events           eventFlags
	sidecar          sidecarFlags
	save             saveFlags
	config           proxy.Config
	listenRange      portList
	brokers, dialMap []string
	commandConfig    string
	serverFiles      login.ServerFiles
	shareCredentials bool
	faultSpecs       []string
	// faults is set by parse.
	faults *fault.Injector
}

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

func (f *proxyFlags) add(flags *pflag.FlagSet) {
	c := &f.config
	flags.StringSliceVarP(&c.Bootstrap, "bootstrap-server", "b", nil, "the cluster, as `HOST:PORT`[,HOST:PORT]")
	flags.StringVar(&c.Listen, "listen", "127.0.0.1:19092", "the `ADDR` that clients bootstrap from; broker N is at its port + 1 + N")
	flags.Var(&f.listenRange, "listen-range", "the ports `A-B` for brokers whose own port cannot be had")
	flags.BoolVar(&c.ListenRangeOnly, "listen-range-only", false, "serve every broker within --listen-range, and never at another port")
	flags.StringVar(&c.Advertise, "advertise", "", "the `HOST` that clients are told (default: the one they connected to)")
	flags.StringSliceVar(&f.brokers, "broker", nil, "open a broker's port at start and pin its address, as `ID=HOST:PORT`; may be repeated")
	flags.StringSliceVar(&f.dialMap, "dial-map", nil, "reach a broker at another address, as `ADVERTISED=REAL`; may be repeated")
	flags.BoolVar(&c.NoRewrite, "no-rewrite", false, "change no byte: for brokers that already advertise the proxy")
	flags.BoolVar(&c.Transparent, "transparent", false, "forward redirected connections to where they were going (see kafkatap redirect)")
	flags.Uint32Var(&c.Mark, "mark", redirect.DefaultMark, "with --transparent, the firewall mark `N` on the proxy's own connections")
	flags.StringVar(&f.commandConfig, "command-config", "", "TLS and SASL towards the cluster, as a Java or librdkafka properties `FILE`")
	flags.StringVar(&f.serverFiles.Cert, "tls-cert", "", "serve TLS to clients with this PEM `FILE`, reloaded when it changes")
	flags.StringVar(&f.serverFiles.Key, "tls-key", "", "the PEM `FILE` with the key of --tls-cert")
	flags.StringVar(&f.serverFiles.ClientCA, "tls-client-ca", "", "require client certificates signed by the CA in this PEM `FILE`")
	flags.BoolVar(&f.shareCredentials, "share-credentials", false, "let anyone who reaches the proxy use the login in --command-config")
	flags.DurationVar(&c.DialTimeout, "dial-timeout", 5*time.Second, "the `TIME` for each of connecting to a broker, TLS and the login")
	flags.DurationVar(&c.KeepAlive, "keepalive", 0, "send TCP keepalives every `TIME` (default: none, since they hide idle drops)")
	flags.DurationVar(&c.Grace, "grace", 10*time.Second, "the `TIME` that requests under way get at shutdown")
	flags.StringArrayVar(&f.faultSpecs, "fault", nil, "inject the fault `SPEC`, such as delay=2s,api=Fetch; may be repeated")
	flags.Lookup("mark").DefValue = fmt.Sprintf("%#x", redirect.DefaultMark)
}

func (f *proxyFlags) run(cmd *cobra.Command) error {
	cmd.SetErr(newLossyStderr(cmd.ErrOrStderr()))
	if err := f.parse(); err != nil {
		return exitError{exitUsage, err}
	}
	memory, err := f.sidecar.memory.bytes()
	if err != nil {
		return err
	}
	budget.Set(memory)
	f.config.Log = zap.New(sayCore{zapcore.NewNopCore(), cmd.ErrOrStderr()})
	if err := f.secure(); err != nil {
		return err
	}
	// The hook costs a copy of each response.
	if len(f.faultSpecs) > 0 {
		f.config.Hooks = append(f.config.Hooks, f.faults.Hook)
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
	return w.finish(nil, f.serve(w))
}

func (f *proxyFlags) serve(w *watch) error {
	var recorder *pcapwriter.Recorder
	if f.save.path != "" {
		w.options.Wrap = func(next stream.Sink) stream.Sink {
			recorder = f.save.recorder(w, next)
			return recorder
		}
	}
	p, err := w.tap().StartProxy(f.config)
	if err != nil {
		return err
	}
	// Only now, so that a second proxy started by mistake spares the first's file.
	if recorder != nil {
		if err := recorder.Start(); err != nil {
			p.Close()
			return err
		}
	}
	// The proxy is ready from here on, whatever the cluster's state.
	say(w.cmd.ErrOrStderr(), f.greeting(p.Addr()))
	w.sidecar.Ready(w.ctx)
	<-w.ctx.Done()
	p.Close()
	if recorder != nil {
		recorder.Close()
	}
	return nil
}

func (f *proxyFlags) greeting(addr netip.AddrPort) string {
	line := fmt.Sprintf("listening on %s; use it as the clients' bootstrap server", addr)
	if f.config.Transparent {
		line = fmt.Sprintf("listening on %s for redirected connections", addr)
	}
	if len(f.faultSpecs) > 0 {
		line += "; " + text.Counted(int64(len(f.faultSpecs)), "fault") + " will be injected"
	}
	return line
}

// parse completes f.config from the flags alone. Its errors are usage errors.
func (f *proxyFlags) parse() (err error) {
	c := &f.config
	if c.Transparent && (f.commandConfig != "" || f.serverFiles != login.ServerFiles{}) {
		return errors.New("--transparent changes no byte, so it cannot add or end TLS, or log in: use -b for that")
	}
	if files := f.serverFiles; files != (login.ServerFiles{}) && (files.Cert == "" || files.Key == "") {
		return errors.New("serving TLS needs both --tls-cert and --tls-key")
	}
	if !c.Transparent {
		c.Mark = 0
	}
	if len(f.listenRange) > 1 {
		return errors.New("--listen-range takes one range of ports, such as 20000-20099")
	}
	for _, ports := range f.listenRange {
		c.ListenRange = [2]int{int(ports.First), int(ports.Last)}
	}
	if c.Bootstrap, err = parseBootstrap(c.Bootstrap); err != nil {
		return err
	}
	if c.Brokers, err = parsePins(f.brokers); err != nil {
		return err
	}
	if c.DialMap, err = parseDialMap(f.dialMap); err != nil {
		return err
	}
	f.faults = fault.New()
	for _, spec := range f.faultSpecs {
		if _, err := f.faults.Add(spec); err != nil {
			// Its message begins with the word "fault".
			return fmt.Errorf("--%w", err)
		}
	}
	return cmp.Or(f.save.check(), c.Validate())
}

func parsePins(pins []string) (map[int32]string, error) {
	brokers := map[int32]string{}
	for _, pin := range pins {
		text, address, _ := strings.Cut(pin, "=")
		id, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("--broker %q is not ID=HOST:PORT", pin)
		}
		if _, twice := brokers[int32(id)]; twice {
			return nil, fmt.Errorf("--broker pins broker %d twice: give each id one address", id)
		}
		brokers[int32(id)] = address
	}
	return brokers, nil
}

// secure loads the files that the flags name into f.config.
func (f *proxyFlags) secure() (err error) {
	c := &f.config
	warn := func(err error) { c.Log.Warn(err.Error()) }
	if f.serverFiles.Cert != "" {
		if c.ClientTLS, err = login.ServerTLS(f.serverFiles, warn); err != nil {
			return err
		}
	}
	if f.commandConfig == "" {
		return nil
	}
	cluster, err := clientconfig.Load(f.commandConfig)
	if err != nil {
		return err
	}
	c.BrokerTLS = cluster.TLS
	c.ExplainTLS = func(err error) error {
		if sentence := cluster.Explain(err); sentence != "" {
			return errors.New(sentence)
		}
		return err
	}
	if cluster.SASL != nil {
		c.Hooks = append(c.Hooks, login.Hook(cluster.SASL))
	}
	if cluster.HasCredentials() && f.serverFiles.ClientCA == "" && !f.shareCredentials {
		if err := login.CheckExposure(c.Listen); err != nil {
			return exitError{exitUsage, err}
		}
	}
	return nil
}

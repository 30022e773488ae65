package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"kafkatap/internal/intercept/login"
	"kafkatap/internal/intercept/redirect"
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
}

func (f *proxyFlags) add(flags *pflag.FlagSet) {
	c := &f.config
	flags.StringSliceVarP(&c.Bootstrap, "bootstrap-server", "b", nil, "the cluster, as `HOST:PORT`[,HOST:PORT]")
	flags.StringVar(&c.Listen, "listen", "127.0.0.1:19092", "the `ADDR` that clients bootstrap from; broker N is at its port + 1 + N")
	flags.Var(&f.listenRange, "listen-range", "the ports `A-B` for brokers whose own port cannot be had")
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

// parse completes f.config from the flags alone. Its errors are usage errors.
func (f *proxyFlags) parse() (faults []*fault.Fault, err error) {
	c := &f.config
	if c.Transparent && (f.commandConfig != "" || f.serverFiles != login.ServerFiles{}) {
		return nil, errors.New("--transparent changes no byte, so it cannot add or end TLS, or log in: use -b for that")
	}
	if files := f.serverFiles; files != (login.ServerFiles{}) && (files.Cert == "" || files.Key == "") {
		return nil, errors.New("serving TLS needs both --tls-cert and --tls-key")
	}
	if !c.Transparent {
		c.Mark = 0
	}
	if len(f.listenRange) > 1 {
		return nil, errors.New("--listen-range takes one range of ports, such as 20000-20099")
	}
	for _, ports := range f.listenRange {
		c.ListenRange = [2]int{int(ports.First), int(ports.Last)}
	}
	if c.Bootstrap, err = parseBootstrap(c.Bootstrap); err != nil {
		return nil, err
	}
	if c.Brokers, err = parsePins(f.brokers); err != nil {
		return nil, err
	}
	if c.DialMap, err = parseDialMap(f.dialMap); err != nil {
		return nil, err
	}
	for _, spec := range f.faultSpecs {
		parsed, err := fault.Parse(spec)
		if err != nil {
			return nil, err
		}
		faults = append(faults, parsed)
	}
	return faults, cmp.Or(f.save.check(), c.Validate())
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

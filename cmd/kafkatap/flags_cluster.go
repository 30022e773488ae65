package main

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kafkatap/internal/clientconfig"
	"kafkatap/internal/probe"
)

// clusterFlags are for the commands that ask a cluster.
type clusterFlags struct {
	bootstrap, dialMap []string
	commandConfig      string
	timeout            time.Duration
}

func (f *clusterFlags) add(cmd *cobra.Command, purpose string) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.bootstrap, "bootstrap-server", "b", nil, purpose+", at `HOST:PORT`[,HOST:PORT]")
	flags.StringVar(&f.commandConfig, "command-config", "", "with -b, TLS and SASL as a Java or librdkafka properties `FILE`")
	flags.StringSliceVar(&f.dialMap, "dial-map", nil, "with -b, reach a broker at another address, as `ADVERTISED=REAL`; may be repeated")
	flags.DurationVar(&f.timeout, "timeout", probe.DefaultTimeout, "with -b, the `TIME` that the cluster has for all its answers")
}

func (f *clusterFlags) given() bool { return len(f.bootstrap) > 0 }

// listenerPrefix is the PLAINTEXT:// that Kafka's own tools let pass.
var listenerPrefix = regexp.MustCompile(`^\w+://`)

func (f *clusterFlags) options() (options probe.Options, err error) {
	if options.Timeout = f.timeout; f.timeout <= 0 {
		return options, usageErrorf("--timeout must be above 0")
	}
	for _, given := range f.bootstrap {
		address := listenerPrefix.ReplaceAllString(strings.TrimSpace(given), "")
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
			return options, usageErrorf("bootstrap server %q is not HOST:PORT", given)
		}
		options.Bootstrap = append(options.Bootstrap, address)
	}
	if options.DialMap, err = parseProxyDialMap(f.dialMap); err != nil {
		return options, exitError{exitUsage, err}
	}
	if f.commandConfig != "" {
		options.Security, err = clientconfig.Load(f.commandConfig)
	}
	return options, err
}

package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kafkatap/internal/clientconfig"
	"kafkatap/internal/netaddr"
	"kafkatap/internal/source/probe"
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

func (f *clusterFlags) options() (options probe.Options, err error) {
	options.Timeout = f.timeout
	if f.timeout <= 0 {
		return options, usageErrorf("--timeout must be above 0")
	}
	if options.Bootstrap, err = parseBootstrap(f.bootstrap); err != nil {
		return options, exitError{exitUsage, err}
	}
	if options.DialMap, err = parseDialMap(f.dialMap); err != nil {
		return options, exitError{exitUsage, err}
	}
	if f.commandConfig != "" {
		options.Security, err = clientconfig.Load(f.commandConfig)
	}
	return options, err
}

// listenerPrefix is the PLAINTEXT:// that Kafka's own tools let pass.
var listenerPrefix = regexp.MustCompile(`^\w+://`)

func parseBootstrap(servers []string) (addresses []string, err error) {
	for _, given := range servers {
		address := listenerPrefix.ReplaceAllString(strings.TrimSpace(given), "")
		if !netaddr.Valid(address) {
			return nil, fmt.Errorf("bootstrap server %q is not HOST:PORT", given)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func parseDialMap(pairs []string) (map[string]string, error) {
	dialMap := map[string]string{}
	for _, pair := range pairs {
		advertised, actual, _ := strings.Cut(pair, "=")
		if advertised == "" || actual == "" {
			return nil, fmt.Errorf("--dial-map %q is not ADVERTISED=REAL, such as kafka-1:9092=127.0.0.1:29092", pair)
		}
		dialMap[advertised] = actual
	}
	return dialMap, nil
}

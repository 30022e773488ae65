package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kafkatap/internal/clientconfig"
	"kafkatap/internal/output/metrics"
	"kafkatap/internal/output/publish"
	"kafkatap/internal/sidecar"
)

// sidecarFlags are for the commands that are left running.
type sidecarFlags struct {
	http           string
	maxLabelValues limit
	publish        string
	publishConfig  string
	memory         memoryFlag
	explore        liveExploreFlags
}

func (f *sidecarFlags) add(flags *pflag.FlagSet) {
	f.memory.add(flags)
	f.maxLabelValues = metrics.DefaultMaxLabelValues
	f.explore.add(flags)
	flags.StringVar(&f.http, "http", "", "serve /metrics, /healthz, /readyz and the live report at this `ADDR`, such as :9464")
	flags.Var(&f.maxLabelValues, "max-label-values", "topics, brokers and so on that get metrics of their own")
	flags.StringVar(&f.publish, "publish", "", "also send the events to a Kafka topic, as `BROKERS/TOPIC`")
	flags.StringVar(&f.publishConfig, "publish-config", "", "TLS and SASL for --publish, as a Java or librdkafka properties `FILE`")
}

// watch is eventFlags.watch with a sidecar. mark is a transparent proxy's, or 0.
func (f *sidecarFlags) watch(cmd *cobra.Command, events *eventFlags, pace pace, mark uint32) (*watch, error) {
	w, err := events.watch(cmd, pace)
	if err != nil {
		return nil, err
	}
	err = f.explore.start(w, events)
	if err == nil {
		w.sidecar, err = f.start(w, events, mark)
	}
	if err != nil {
		w.closeExplorer()
		w.printer.End()
		w.cancel()
		return nil, err
	}
	if f.publish != "" {
		w.options.IgnoreClientID = publish.ClientID
	}
	return w, nil
}

func (f *sidecarFlags) start(w *watch, events *eventFlags, mark uint32) (*sidecar.Sidecar, error) {
	publishing, err := f.publishing(w.cmd, events, mark)
	if err != nil {
		return nil, err
	}
	listener, err := f.listen()
	if err != nil {
		return nil, err
	}
	return sidecar.Start(sidecar.Options{
		Tap:            events.name,
		Printer:        w.printer,
		Say:            func(message string) { say(w.cmd.ErrOrStderr(), message) },
		HTTP:           listener,
		MaxLabelValues: int(f.maxLabelValues),
		Report:         events.reportOptions(),
		Publish:        publishing,
	})
}

// listen returns nil without --http.
func (f *sidecarFlags) listen() (net.Listener, error) {
	if f.http == "" {
		return nil, nil
	}
	if _, _, err := net.SplitHostPort(f.http); err != nil {
		return nil, usageErrorf("--http %q is not HOST:PORT or :PORT", f.http)
	}
	listener, err := net.Listen("tcp", f.http)
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another address with --http", f.http, cmp.Or(errors.Unwrap(op.Err), op.Err))
	}
	return listener, err
}

// publishing returns nil without --publish.
func (f *sidecarFlags) publishing(cmd *cobra.Command, events *eventFlags, mark uint32) (*publish.Options, error) {
	if f.publish == "" {
		if f.publishConfig != "" {
			return nil, usageErrorf("--publish-config needs --publish BROKERS/TOPIC")
		}
		return nil, nil
	}
	target, err := publish.ParseTarget(f.publish)
	if err != nil {
		return nil, usageErrorf("--publish: %w", err)
	}
	printing, err := events.printing(cmd)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // any key will do
	options := &publish.Options{Target: target, Level: printing.Level, Filter: printing.Filter, Key: cmp.Or(events.name, host), Mark: mark}
	options.Failed = func(err error) {
		cause := strings.ReplaceAll(err.Error(), "--command-config", "--publish-config")
		say(cmd.ErrOrStderr(), fmt.Sprintf("warning: cannot publish to %s, and will keep trying: %s", f.publish, cause))
	}
	if f.publishConfig != "" {
		security, err := clientconfig.Load(f.publishConfig)
		if err != nil {
			return nil, err
		}
		options.Security = *security
	}
	return options, nil
}

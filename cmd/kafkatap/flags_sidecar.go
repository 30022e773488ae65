package main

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
	"kafkatap/internal/metrics"
	"kafkatap/internal/publish"
	"kafkatap/internal/recorder"
)

// sidecarFlags are for the commands that are left running.
type sidecarFlags struct {
	http           string
	maxLabelValues limit
	publish        string
	publishConfig  string
}

func (f *sidecarFlags) add(flags *pflag.FlagSet) {
	f.maxLabelValues = metrics.DefaultMaxLabelValues
	flags.StringVar(&f.http, "http", "", "serve /metrics, /healthz, /readyz and the live report at this `ADDR`, such as :9464")
	flags.Var(&f.maxLabelValues, "max-label-values", "topics, brokers and so on that get metrics of their own")
	flags.StringVar(&f.publish, "publish", "", "also send the events to a Kafka topic, as `BROKERS/TOPIC`")
	flags.StringVar(&f.publishConfig, "publish-config", "", "TLS and SASL for --publish, as a Java or librdkafka properties `FILE`")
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
func (f *sidecarFlags) publishing(cmd *cobra.Command, events *eventFlags) (*publish.Options, error) {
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
	options := &publish.Options{Target: target, Level: printing.Level, Filter: printing.Filter, Key: cmp.Or(events.name, host)}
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

// recordFlags are the proxy's -w.
type recordFlags struct {
	path        string
	rotateSize  byteSize
	rotateCount limit
	flags       *pflag.FlagSet
}

func (f *recordFlags) add(flags *pflag.FlagSet) {
	f.rotateCount, f.flags = 10, flags
	flags.StringVarP(&f.path, "write", "w", "", "also save the decrypted traffic to this pcapng `FILE`: secrets are blanked, records are not")
	flags.Var(&f.rotateSize, "rotate-size", "with -w, begin a new file at this size, such as 100MiB")
	flags.Var(&f.rotateCount, "rotate-count", "with --rotate-size, files to keep")
	flags.Lookup("rotate-size").DefValue = ""
}

func (f *recordFlags) check() error {
	// Each rotation renames every file.
	const smallest, most = 4 << 10, 1000
	switch {
	case f.path == "-":
		return errors.New("-w needs a file or a named pipe, since standard output carries the events")
	case f.rotateSize > 0 && f.path == "":
		return errors.New("--rotate-size needs -w FILE")
	case f.rotateSize == 0 && f.flags.Changed("rotate-count"):
		return errors.New("--rotate-count needs --rotate-size")
	case f.rotateSize > 0 && f.rotateSize < smallest:
		return errors.New("--rotate-size must be at least 4KiB; give it a unit, as in 100MiB")
	case f.rotateCount > most:
		return fmt.Errorf("--rotate-count can be %d at most; raise --rotate-size instead", most)
	}
	return nil
}

// recorder returns nil without -w.
func (f *recordFlags) recorder(s *sidecar) *recorder.Recorder {
	if f.path == "" {
		return nil
	}
	r := recorder.New(s.Sink(), recorder.Options{
		Path: f.path, RotateBytes: int64(f.rotateSize), RotateCount: int(f.rotateCount),
		Failed: func(err error) {
			say(s.cmd.ErrOrStderr(), fmt.Sprintf("warning: cannot save the traffic: %v; the file has a hole until that is mended, and traffic goes on", err))
		},
	})
	s.addLoss(&loss{metric: "recorded_bytes", noun: "byte", fate: "of traffic could not be saved to " + f.path, total: r.Dropped})
	return r
}

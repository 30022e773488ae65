package kafkatap

import (
	"context"
	"errors"
	"sync/atomic"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/analysis/track"
	"kafkatap/internal/kafka/records"
)

// Options configure a Tap. The zero value gives every event and finding,
// without bodies or records.
type Options struct {
	// Name fills the Tap field of each event, to tell several taps apart.
	Name string
	// KeyLog is the path of an SSLKEYLOGFILE, with which Read and Live decrypt
	// TLS. Live follows the file as it grows. Secrets that are stored in a
	// pcapng file are used without it.
	KeyLog string
	// Metadata is the path of a report that 'kafkatap report -o json' wrote. It
	// names the topics and brokers that the traffic gives only ids for.
	Metadata string

	// Bodies adds Request and Response to each exchange, with secrets blanked.
	Bodies bool
	// Frames adds RequestHex and ResponseHex to each exchange, with secrets
	// blanked, and records too unless Records is set.
	Frames bool
	// Records adds an event for each record, with its key and value.
	Records bool
	// IgnoreClientID leaves out the exchanges with this client id, such as the
	// program's own.
	IgnoreClientID string
	// Disable switches off the detectors of these kinds of finding. Harm that one
	// would have explained is still told, by a general finding.
	Disable []event.FindingKind

	// MaxFrameBytes and MaxWaiting are those of [decode.Options].
	MaxFrameBytes, MaxWaiting int
	// MaxDecompressedBytes bounds one batch of records. The default is 64 MiB.
	MaxDecompressedBytes int
	// MaxPartitions bounds the topics and partitions that are remembered, and
	// MaxGroups the groups and members. The defaults are 500,000 and 100,000.
	MaxPartitions, MaxGroups int
	// MaxClients bounds the clients that the diagnosis remembers, and MaxFindings
	// the ongoing findings of each kind. The defaults are 100,000 and 1,000.
	MaxClients, MaxFindings int

	// Idle is called on the consumer's goroutine whenever no event is waiting.
	// It is the time to flush buffered output.
	Idle func()
	// Wrap puts a Sink of the caller's between the source and the tap. It sees
	// the bytes first, before they are decrypted, and must pass them on to next.
	// If it has a method Flush(), Live calls that after the last packet.
	Wrap func(next stream.Sink) stream.Sink
}

// Tap turns the traffic of one source into events. Call one of Read, Live and
// StartProxy, once.
type Tap struct {
	options  Options
	pipeline *pipeline.Pipeline
	used     atomic.Bool
}

// New returns a Tap that sends its events to out.
//
// out is called from one goroutine of the Tap's own. Its End is called when the
// source has ended or has failed to start. If it panics, the rest of that
// connection is left out, and an undecoded event says why.
func New(out event.Consumer, options Options) *Tap {
	stages := pipeline.Options{
		Decode: decode.Options{
			MaxFrameBytes: max(options.MaxFrameBytes, 0),
			MaxWaiting:    max(options.MaxWaiting, 0),
			KeepRecords:   options.Frames || options.Records,
		},
		Track: track.Options{
			Tap:           options.Name,
			Bodies:        options.Bodies,
			Frames:        options.Frames,
			MaxPartitions: max(options.MaxPartitions, 0),
			MaxGroups:     max(options.MaxGroups, 0),
		},
		Diagnose: diagnose.Options{
			Disabled:      options.Disable,
			MaxPartitions: max(options.MaxPartitions, 0),
			MaxGroups:     max(options.MaxGroups, 0),
			MaxClients:    max(options.MaxClients, 0),
			MaxFindings:   max(options.MaxFindings, 0),
		},
		IgnoredClientID: options.IgnoreClientID,
		Drained:         options.Idle,
	}
	if options.Records {
		stages.Track.Records = &records.Reader{MaxBytes: max(options.MaxDecompressedBytes, 0)}
	}
	return &Tap{options: options, pipeline: pipeline.New(out, stages)}
}

// Read sends the events in pcap and pcapng files, and returns after the last.
// It waits for a slow consumer, so nothing is dropped. See [capture.Read] for
// the paths, and for what is not an error.
func (t *Tap) Read(ctx context.Context, paths []string, options capture.Options) (capture.Stats, error) {
	if err := t.start(pipeline.Waits); err != nil {
		return capture.Stats{}, err
	}
	defer t.pipeline.Close()
	var keys tlsdecrypt.KeyLog
	if t.options.KeyLog != "" {
		if err := keys.Load(t.options.KeyLog); err != nil {
			return capture.Stats{}, err
		}
	}
	onSecrets := options.OnSecrets
	options.OnSecrets = func(keyLog []byte) {
		keys.Add(keyLog)
		if onSecrets != nil {
			onSecrets(keyLog)
		}
	}
	idle := options.Idle
	options.Idle = func() {
		t.pipeline.Flush()
		if idle != nil {
			idle()
		}
	}
	return capture.Read(ctx, paths, t.sink(&keys), options)
}

// Live sends the events on a network interface until ctx ends. It needs Linux
// and CAP_NET_RAW. It never waits for a slow consumer: see Dropped.
func (t *Tap) Live(ctx context.Context, options capture.LiveOptions) (capture.Stats, error) {
	if err := t.start(pipeline.Drops); err != nil {
		return capture.Stats{}, err
	}
	defer t.pipeline.Close()
	var keys tlsdecrypt.KeyLog
	if t.options.KeyLog != "" {
		if err := keys.Follow(t.options.KeyLog); err != nil {
			return capture.Stats{}, err
		}
	}
	sink := t.sink(&keys)
	if holder, ok := sink.(interface{ Flush() }); ok {
		defer holder.Flush()
	}
	return capture.Live(ctx, sink, options)
}

// Dropped counts the exchanges that Live or a proxy left out because the
// consumer fell behind. Gap events tell of them too. It may be called from any
// goroutine.
func (t *Tap) Dropped() int64 { return t.pipeline.Shed() }

// start leaves the pipeline running, unless it fails.
func (t *Tap) start(pace pipeline.Pace) error {
	if t.used.Swap(true) {
		return errors.New("this Tap has had its source: make a new one for each call of Read, Live or StartProxy")
	}
	t.pipeline.Start(pace)
	err := t.loadNames()
	if err != nil {
		t.pipeline.Close()
	}
	return err
}

// sink is where the source writes. keys is nil for a source that ends TLS itself.
func (t *Tap) sink(keys *tlsdecrypt.KeyLog) stream.Sink {
	sink := t.pipeline.Sink(keys)
	if t.options.Wrap != nil {
		return t.options.Wrap(sink)
	}
	return sink
}

package cli

import (
	"fmt"
	"io"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"kafkatap/internal/text"
)

// asFlags rewords the library's messages, which name options, for the command line.
var asFlags = strings.NewReplacer(
	"set Config.Bootstrap", "give -b HOST:PORT",
	"the Config.DialMap entry", "--dial-map",
	"the Config.Brokers entry", "--broker",
	"Config.Bootstrap", "-b",
	"Config.BrokerTLS", "--command-config",
	"Config.ClientTLS", "--tls-cert",
	"Config.DialMap", "--dial-map",
	"Config.ListenRangeOnly", "--listen-range-only",
	"Config.ListenRange", "--listen-range A-B",
	"Config.Listen", "--listen",
	"Config.NoRewrite", "--no-rewrite",
	"Config.Transparent", "--transparent",
	"Options.Metadata", "--metadata",
	"call of Injector.Add", "--fault",
)

// say writes one of the program's own messages, which may quote the wire.
func say(stderr io.Writer, message string) {
	fmt.Fprintln(stderr, "kafkatap:", text.Safe(asFlags.Replace(message)))
}

// sayCore writes the proxy's log as the program's other messages are written.
type sayCore struct {
	zapcore.Core
	stderr io.Writer
}

func (sayCore) Enabled(zapcore.Level) bool { return true }

func (c sayCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	return checked.AddCore(e, c)
}

func (c sayCore) Write(e zapcore.Entry, _ []zapcore.Field) error {
	if e.Level >= zap.WarnLevel {
		e.Message = "warning: " + e.Message
	}
	say(c.stderr, e.Message)
	return nil
}

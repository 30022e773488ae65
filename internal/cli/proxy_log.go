package cli

import (
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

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

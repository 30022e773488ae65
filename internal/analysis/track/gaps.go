package track

import (
	"strings"

	"kafkatap/decode"
	"kafkatap/decode/event"
	"kafkatap/decode/stream"
)

// flagsForOptions rewords the decoder's advice, since events name flags.
var flagsForOptions = strings.NewReplacer("Options.MaxFrameBytes", "--max-frame", "Options.MaxWaiting", "--max-waiting")

func reportGap(at *context, cause stream.Cause, bytes int64, reason string) {
	level := event.Warn
	if cause == stream.JoinedLate || cause == decode.CutOff {
		level = event.Debug
	}
	e := at.begin(event.Gap, level)
	e.Cause = event.Cause(cause)
	e.Reason = flagsForOptions.Replace(reason)
	if bytes > 0 {
		e.Bytes = event.Some(bytes)
	}
	at.send()
}

// reportLeftOut tells of a limit that hid no traffic.
func reportLeftOut(at *context, what, reason string) {
	e := at.begin(event.Gap, event.Warn)
	e.Cause = event.CauseLimit
	e.LeftOut = what
	e.Reason = reason
	at.send()
}

package event

import (
	"testing"
	"time"

	"go.uber.org/zap/zapcore"
)

func FuzzAppendJSONAgreesWithZap(f *testing.F) {
	for _, text := range []string{"", "plain and rather long text", "quote \" in the first word", `ends with \`, "\x00\x1b\n\r\t\x7f", "é\u202e\xff\xfe long enough"} {
		f.Add(text, int64(len(text))-5, 0.125)
	}
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{
		TimeKey: "ts", LevelKey: "level", NameKey: "event", MessageKey: "msg", SkipLineEnding: true,
		EncodeLevel: zapcore.LowercaseLevelEncoder, EncodeTime: zapcore.TimeEncoderOfLayout(TimeLayout),
	})
	f.Fuzz(func(t *testing.T, text string, n int64, x float64) {
		e := &Event{Time: time.Unix(0, n).UTC(), Level: Warn, Kind: Exchange, Count: Some(n)}
		e.ClientID, e.Topics, e.Errors, e.LatencyMillis, e.First = text, []string{text, text}, []string{}, Some(x), e.Time
		e.Members = []Member{{MemberID: text, Assignment: Lists{{text, []int32{int32(n), 1}}, {"none", nil}}}, {Assignment: Lists{}}}
		e.Request, e.OK = Body{Saved: []byte(`{"a":[1]}`)}, Some(false)
		want, err := encoder.EncodeEntry(zapcore.Entry{Level: zapcore.WarnLevel, Time: e.Time, LoggerName: string(e.Kind), Message: e.Message()},
			[]zapcore.Field{{Type: zapcore.InlineMarshalerType, Interface: e}})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.AppendJSON(nil, e.Time.AppendFormat(nil, TimeLayout)); err != nil || string(got) != want.String() {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	})
}

package diagnose_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kafkatap/capture"
	"kafkatap/capture/tlsdecrypt"
	"kafkatap/decode/event"
	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/pipeline"
	"kafkatap/internal/testkit/replay"
	"kafkatap/internal/testkit/reshape"
)

// diagnosis keeps the last event of each finding and impact, as a report does.
type diagnosis struct{ findings, impacts []*event.Event }

func (d *diagnosis) consumer(options diagnose.Options) event.Consumer {
	return diagnose.New(event.Func(func(e *event.Event) {
		switch e.Kind {
		case event.Finding:
			d.findings = keep(d.findings, e)
			d.findings = slices.DeleteFunc(d.findings, func(f *event.Event) bool { return f.ReplacedBy != "" })
		case event.Impact:
			d.impacts = keep(d.impacts, e)
		}
	}), options)
}

func keep(list []*event.Event, e *event.Event) []*event.Event {
	id := func(e *event.Event) string { return cmp.Or(e.ImpactID, e.FindingID) }
	at := slices.IndexFunc(list, func(kept *event.Event) bool { return id(kept) == id(e) })
	if at < 0 {
		return append(list, e.Clone())
	}
	list[at] = e.Clone()
	return list
}

// text is all that the findings say.
func (d *diagnosis) text() string {
	var all strings.Builder
	for _, f := range d.findings {
		all.WriteString(f.Msg + " " + f.Advice + "\n")
	}
	return all.String()
}

func (d *diagnosis) kinds() (kinds []string) {
	for _, f := range d.findings {
		kinds = append(kinds, string(f.FindingKind))
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// hurt gives each kind of impact with its client.
func (d *diagnosis) hurt() (hurt []string) {
	for _, i := range d.impacts {
		hurt = append(hurt, string(i.FindingKind)+" "+cmp.Or(i.ClientID, "?"))
	}
	slices.Sort(hurt)
	return slices.Compact(hurt)
}

// checkLinks fails unless each impact belongs to a finding that names its client.
func (d *diagnosis) checkLinks(t *testing.T, name string) {
	t.Helper()
	for _, i := range d.impacts {
		at := slices.IndexFunc(d.findings, func(f *event.Event) bool { return f.FindingID == i.FindingID })
		if at < 0 || d.findings[at].Level < event.Warn || i.ClientID != "" && !slices.Contains(d.findings[at].Hurt, i.ClientID) {
			t.Errorf("%s: no finding at warn or above names the client of %q", name, i.Msg)
		}
	}
}

func diagnoseFile(t *testing.T, file []byte, options diagnose.Options) *diagnosis {
	t.Helper()
	var keys tlsdecrypt.KeyLog
	for _, name := range []string{"tls.keylog", "incidents/sni-one-address.keylog"} {
		err := keys.Load(replay.Path(name))
		if err != nil {
			t.Fatal(err)
		}
	}
	var found diagnosis
	stages := pipeline.NewInline(found.consumer(options), pipeline.Options{FactsOnly: true})
	_, err := capture.Read(t.Context(), []string{"-"}, stages.Sink(&keys), capture.Options{Stdin: bytes.NewReader(file)})
	if err != nil {
		t.Fatal(err)
	}
	stages.Close()
	return &found
}

func findingsOf(t *testing.T, file []byte) []*event.Event {
	t.Helper()
	return diagnoseFile(t, file, diagnose.Options{}).findings
}

func incidentFile(t *testing.T, name string) []byte {
	t.Helper()
	packed, err := os.ReadFile(replay.Path("incidents/" + name + ".pcap.gz"))
	if err != nil {
		t.Fatal(err)
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	file, err := io.ReadAll(unpacker)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func incidentRecording(t *testing.T, name string) *reshape.Recording {
	t.Helper()
	path := filepath.Join(t.TempDir(), name+".pcap")
	err := os.WriteFile(path, incidentFile(t, name), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	recording, err := reshape.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

package baseline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"kafkatap/internal/output/report"
	"kafkatap/internal/text"
)

// application is the clients of one family, on any host.
type application struct {
	ids, libraries []string
	settings       map[string][]string
	versions       map[string]int16
	requests       int64
	written        report.Moved
}

func applicationsOf(r *report.Report) map[string]*application {
	all := map[string]*application{}
	for _, client := range r.Clients {
		family := familyOf(client.ClientID)
		if all[family] == nil {
			all[family] = &application{settings: map[string][]string{}, versions: map[string]int16{}}
		}
		all[family].add(client)
	}
	return all
}

func (a *application) add(client *report.Client) {
	a.ids = append(a.ids, client.ClientID)
	if client.Software != "" {
		a.libraries = append(a.libraries, strings.TrimSpace(client.Software+" "+client.Version))
	}
	for name, values := range client.Settings {
		a.settings[name] = append(a.settings[name], values...)
	}
	for api, version := range client.APIVersions {
		a.versions[api] = max(a.versions[api], version)
	}
	a.requests += client.Count
	a.written.RecordsWritten += client.RecordsWritten
	a.written.BytesWritten += client.BytesWritten
	a.written.BatchesWritten += client.BatchesWritten
}

func (a *application) subject(family string) string {
	if slices.Min(a.ids) == slices.Max(a.ids) {
		family = a.ids[0]
	}
	return "client " + cmp.Or(family, "without an id")
}

func (a *application) presence() string {
	words := text.Counted(a.requests, "request")
	if a.libraries != nil {
		words += ", " + joined(a.libraries)
	}
	return words
}

func (c *comparison) clients() {
	before := applicationsOf(c.before)
	after := applicationsOf(c.after)
	for family, a := range after {
		if before[family] != nil {
			c.application(a.subject(family), before[family], a)
		} else if isMissed(a.requests, c.after, c.before) {
			c.differs("client", a.subject(family), "is new", "none", a.presence())
		}
	}
	for family, a := range before {
		if after[family] == nil && isMissed(a.requests, c.before, c.after) {
			c.differs("client", a.subject(family), "is gone", a.presence(), "none")
		}
	}
}

func (c *comparison) application(subject string, before, after *application) {
	c.differs("library", subject, "library", joined(before.libraries), joined(after.libraries))
	for name, values := range after.settings {
		if !sameSetting(name, before.settings[name], values) {
			c.differs("setting", subject, name, joined(before.settings[name]), joined(values))
		}
	}
	c.apiVersions(subject, before.versions, after.versions)
	c.batches(subject, before.written, after.written)
	c.rate(subject, "requests", counted{before.requests, before.requests}, counted{after.requests, after.requests})
}

// sameSetting allows times to differ a little, since some clients send what is left of a deadline.
func sameSetting(name string, before, after []string) bool {
	if !strings.HasSuffix(name, "_ms") {
		return joined(before) == joined(after)
	}
	x := longest(before)
	y := longest(after)
	return min(x, y) >= 0.9*max(x, y)
}

func longest(times []string) (millis float64) {
	for _, time := range times {
		n, _ := strconv.ParseFloat(time, 64) // What is no number counts as 0.
		millis = max(millis, n)
	}
	return millis
}

// apiVersions gives one change for all APIs, since they move together.
func (c *comparison) apiVersions(subject string, before, after map[string]int16) {
	var was, is []string
	for _, api := range slices.Sorted(maps.Keys(after)) {
		// A client may have to try ApiVersions twice.
		if old, known := before[api]; known && old != after[api] && api != "ApiVersions" {
			was = append(was, fmt.Sprintf("%s v%d", api, old))
			is = append(is, fmt.Sprintf("%s v%d", api, after[api]))
		}
	}
	c.differs("version", subject, "API versions", strings.Join(was, ", "), strings.Join(is, ", "))
}

// batches tells of their bytes only if their records do not explain them.
func (c *comparison) batches(subject string, before, after report.Moved) {
	if min(before.BatchesWritten, after.BatchesWritten) < 2*leastCount {
		return
	}
	records := measure{
		kind: "batch_size", subject: subject, what: "records per batch", format: figure,
		before: float64(before.RecordsWritten) / float64(before.BatchesWritten), after: float64(after.RecordsWritten) / float64(after.BatchesWritten),
	}
	bytes := measure{
		kind: "batch_size", subject: subject, what: "bytes per batch", format: func(n float64) string { return humanize.IBytes(uint64(n)) },
		before: float64(before.BytesWritten) / float64(before.BatchesWritten), after: float64(after.BytesWritten) / float64(after.BatchesWritten),
	}
	perRecord := measure{before: bytes.before / records.before, after: bytes.after / records.after}
	if records.factor() >= leastFactor {
		c.add(records)
	}
	if bytes.factor() >= leastFactor && (records.factor() < leastFactor || perRecord.factor() >= leastFactor) {
		c.add(bytes)
	}
}

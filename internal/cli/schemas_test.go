package cli

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"kafkatap/internal/testkit/replay"
)

var (
	schemaRecords   = replay.Path("records/schemas.pcapng")
	registryAnswers = replay.Path("records/schemas.registry.json")
)

func schemaFile(name string) string { return filepath.Join("testdata", "schemas", name) }

// wantDecoded is what testdata/schemas/produce.py gives its serializers: each record's topic, key and value.
var wantDecoded = []string{
	`orders "o1" {"customer":{"name":"Zoë","tier":"GOLD"},"digest":"/wA=","id":9007199254740993,"note":"\u001b[2J<b>",` +
		`"placed":"2026-01-02T12:00:00.25Z","tags":["gift"],"total":19.99,"weights":{"a":"+Inf","b":0.1}}`,
	`orders "order-2" {"customer":{"name":"Zoë","tier":"GOLD"},"digest":"/wA=","id":2,"note":null,"placed":"2026-01-02T12:00:00.25Z","tags":[],"total":-5,"weights":{}}`,
	`refunds  {"amount":{"cents":250}}`,
	`scans  {"code":"A7","weights":[1.5]}`,
	`shipments  {"due":{"day":5,"month":1,"year":2026},"items":{"pen":2},"order_id":9007199254740993,"packed":"2026-01-02T12:00:00.250Z","state":"PACKED","to":{"city":"Oslo"}}`,
}

func decodedRecords(t *testing.T, args ...string) (records []string, notes string) {
	t.Helper()
	got := runCommand(t, nil, append([]string{"records", "-o", "json"}, args...)...)
	if got.code != exitDone {
		t.Fatalf("exit code %d: %s", got.code, got.stderr)
	}
	for _, e := range parseEvents(t, got.stdout) {
		if !e.DecodedKey.IsZero() || !e.DecodedValue.IsZero() {
			records = append(records, fmt.Sprint(e.Topic, " ", e.DecodedKey, " ", e.DecodedValue))
		}
	}
	slices.Sort(records)
	// The closing line is no note.
	return records, got.stderr[:strings.LastIndex(got.stderr, "kafkatap: ")]
}

func checkDecoded(t *testing.T, args ...string) {
	t.Helper()
	got, notes := decodedRecords(t, args...)
	if !slices.Equal(got, wantDecoded) || notes != "" {
		t.Errorf("%v:\n%s\n%s", args, strings.Join(got, "\n"), notes)
	}
}

// recordedRegistry gives the answers that a real one gave.
func recordedRegistry(t *testing.T) http.HandlerFunc {
	var answers map[string]json.RawMessage
	if err := json.Unmarshal([]byte(repositoryFile(t, "pcaps/records/schemas.registry.json")), &answers); err != nil {
		t.Fatalf("%s: %v", registryAnswers, err)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if answers[r.URL.EscapedPath()] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(answers[r.URL.EscapedPath()])
	}
}

func serveHTTP(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func tempFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDecodingWithARegistry(t *testing.T) {
	registry := "--schema-registry=" + serveHTTP(t, recordedRegistry(t))
	checkDecoded(t, schemaRecords, registry)
	checkDecoded(t, schemaRecords, registry, "--trace")
	plain := runCommand(t, nil, "records", "-o", "json", schemaRecords).stdout
	checkDecoded(t, tempFile(t, "saved.json", plain), registry)

	decoded := parseEvents(t, runCommand(t, nil, "records", "-o", "json", schemaRecords, registry).stdout)
	for i, e := range parseEvents(t, plain) {
		if e.Value != decoded[i].Value || e.Key != decoded[i].Key || e.Topic == "counters" && (decoded[i].KeySchemaID.Known || decoded[i].SchemaID.Known) {
			t.Errorf("%+v became %+v", e.Payload, decoded[i].Payload)
		}
	}
	for expression, want := range map[string]int{
		`decoded_value.id == 9007199254740993`: 1, `decoded_value.id == 9007199254740992`: 0, `decoded_value.order_id > 5`: 1, `decoded_key == "o1"`: 1,
		`decoded_value.customer.tier == "GOLD" && decoded_value.total < 0`: 1, `"gift" in decoded_value.tags`: 1, `decoded_value.amount.cents == 250`: 1,
	} {
		if got, notes := decodedRecords(t, schemaRecords, registry, "-Y", expression); len(got) != want || notes != "" {
			t.Errorf("%s: %q %s", expression, got, notes)
		}
	}
	if text := runCommand(t, nil, "records", schemaRecords, registry).stdout; !strings.Contains(text, `)={"amount":{"cents":250}}`) || strings.Contains(text, "\x1b") {
		t.Error(text)
	}
}

func TestDecodingWithFiles(t *testing.T) {
	args := []string{schemaRecords}
	for _, name := range []string{"order.avsc", "customer.avsc", "shop/shipment.proto", "refund.json"} {
		args = append(args, "--schema", schemaFile(name))
	}
	// Nothing but a registry can tell the first key from an integer.
	want := slices.Clone(wantDecoded)
	want[0] = strings.Replace(want[0], `"o1"`, "", 1)
	got, notes := decodedRecords(t, append(args, "--schema", tempFile(t, "key.avsc", `"string"`))...)
	slices.Sort(want)
	if !slices.Equal(got, want) || notes != "" {
		t.Errorf("%s\n%s", strings.Join(got, "\n"), notes)
	}
}

func TestIntegersHaveNoSchema(t *testing.T) {
	capture := replay.Path("incidents/schema-registry.pcap.gz")
	order := tempFile(t, "order.avsc", `{"type": "record", "name": "Order", "fields": [
		{"name": "id", "type": "long"}, {"name": "customer", "type": "string"}, {"name": "total", "type": "double"}]}`)
	message := tempFile(t, "order.proto", `syntax = "proto3"; message Order { int64 id = 1; string customer = 2; }`)
	for _, flags := range [][]string{nil, {"--schema", "7=" + order, "--schema", "8=" + message}, {"--schema", order, "--schema", message}} {
		var ids []int32
		for _, e := range parseEvents(t, runCommand(t, nil, append([]string{"records", "-o", "json", capture}, flags...)...).stdout) {
			ids = append(ids, e.KeySchemaID.Value, e.SchemaID.Value)
		}
		if want := []int32{0, 7, 0, 7, 0, 8, 0, 0, 0, 0, 0, 0}; !slices.Equal(ids, want) {
			t.Errorf("%v: the ids are %v", flags, ids)
		}
		got, notes := decodedRecords(t, append(flags, capture)...)
		if notes != "" || flags != nil && (len(got) != 3 || got[0] != `avro  {"customer":"acme","id":1000,"total":19.99}`) {
			t.Errorf("%v: %q %s", flags, got, notes)
		}
	}
	got, notes := decodedRecords(t, capture, "--schema", "7="+schemaFile("customer.avsc"), "--schema", "8="+message)
	if len(got) != 1 || strings.Count(notes, "\n") != 1 || !strings.Contains(notes, "the value of avro-0 at offset 0 names schema 7, but it does not fit") {
		t.Errorf("%q %s", got, notes)
	}
}

func TestRegistryLogins(t *testing.T) {
	tokens := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id == "app" && secret == "s3cret" && r.FormValue("scope") == "schemas" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token": "t0ken"}`)
		}
	})
	answer := recordedRegistry(t)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user == "app" && password == "s3/cret" || r.Header.Get("Authorization") == "Bearer t0ken" && r.Header.Get("target-sr-cluster") == "lsrc-1" {
			answer(w, r)
			return
		}
		http.Error(w, "no "+password, http.StatusUnauthorized)
	}))
	defer server.Close()
	ca := tempFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	flags := func(login, properties string) []string {
		config := tempFile(t, "registry.properties", "schema.registry.ssl.truststore.location="+filepath.ToSlash(ca)+"\n"+properties)
		return []string{schemaRecords, "--schema-registry", strings.Replace(server.URL, "//", "//"+login, 1), "--schema-registry-config", config}
	}
	const cluster = "bearer.auth.logical.cluster=lsrc-1\n"
	checkDecoded(t, flags("app:s3%2Fcret@", "")...)
	checkDecoded(t, flags("", "basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=app:s3/cret\nsecurity.protocol=SSL\nssl.keystore.location=the-brokers.jks")...)
	checkDecoded(t, flags("", cluster+"bearer.auth.token=t0ken")...)
	checkDecoded(t, flags("", cluster+"bearer.auth.issuer.endpoint.url="+tokens+"\nbearer.auth.client.id=app\nbearer.auth.client.secret=s3cret\nbearer.auth.scope=schemas")...)
	for _, args := range [][]string{flags("app:wr0ng@", ""), flags("", "basic.auth.user.info=app:wr0ng")} {
		if _, notes := decodedRecords(t, args...); !strings.Contains(notes, "refuses the login") || strings.Contains(notes, "wr0ng") {
			t.Error(notes)
		}
	}
}

func TestARegistryThatFailsIsToldOfOnce(t *testing.T) {
	var requests atomic.Int64
	for words, handler := range map[string]http.HandlerFunc{
		"HTTP 503":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"EOF":              func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"unable to decode": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"HTTP 302":         func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
	} {
		requests.Store(0)
		url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			handler(w, r)
		})
		got := runCommand(t, nil, "records", schemaRecords, "--schema-registry", url)
		want := runCommand(t, nil, "records", schemaRecords)
		if got.code != exitDone || got.stdout != want.stdout || strings.Count(got.stderr, "\n") != 2 || !strings.Contains(got.stderr, words) || requests.Load() != 1 {
			t.Errorf("%s: exit code %d after %d requests: %s", words, got.code, requests.Load(), got.stderr)
		}
	}
}

func TestBadSchemaFlags(t *testing.T) {
	url := "--schema-registry=" + serveHTTP(t, recordedRegistry(t))
	config := func(text string) string { return "--schema-registry-config=" + tempFile(t, "r.properties", text) }
	for words, args := range map[string][]string{
		"add --schema-registry":       {"-Y", "decoded_value.id == 1"},
		"http:// or https://":         {"--schema-registry", "app:s3cret@registry"},
		"%2F":                         {"--schema-registry", "http://app:1/s3cret@registry"},
		"needs --schema-registry":     {config("basic.auth.user.info=a:s3cret")},
		"USER:PASSWORD":               {url, config("basic.auth.user.info=s3cret")},
		"has no setting":              {url, config("password=s3cret")},
		"give the login itself":       {url, config("basic.auth.credentials.source=SASL_INHERIT")},
		"cannot read the schema":      {"--schema", schemaFile("missing.avsc")},
		"needs a --schema of its own": {"--schema", schemaFile("order.avsc")},
		".avsc for Avro":              {"--schema", schemaFile("produce.py")},
		"name it .avsc":               {"--schema", tempFile(t, "a.json", `{"fields": []}`)},
		"gone.proto":                  {"--schema", tempFile(t, "a.proto", `syntax = "proto3"; import "gone.proto";`)},
		"another file is given":       {"--schema", "1=" + schemaFile("money.json"), "--schema", "1=" + schemaFile("refund.json")},
	} {
		got := runCommand(t, nil, append([]string{"records", schemaRecords}, args...)...)
		if got.code == exitDone || !strings.Contains(got.stderr, words) || strings.Contains(got.stderr, "s3cret") {
			t.Errorf("%v: %d %s", args, got.code, got.stderr)
		}
	}
}

package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"kafkatap/internal/bounded"
	"kafkatap/internal/clientconfig"
)

const (
	requestTimeout = 5 * time.Second
	// downFor is how long a registry that failed is left alone, so that records do not wait for it.
	downFor          = time.Minute
	maxResponseBytes = 16 << 20
	maxSchemas       = 2_000
	maxReferences    = 500
)

// errDown is a failure that is not about one schema.
var errDown = errors.New("the schema registry cannot be used")

// Client asks a registry for schemas, and remembers the answers.
type Client struct {
	api     *sr.Client
	answers map[schemaID]answer
	// failure stands for every answer until retryAt.
	failure error
	retryAt time.Time
}

type answer struct {
	schema schema
	err    error
}

// NewClient takes URLs of one registry, separated by commas. No error from it holds a secret.
func NewClient(addresses string, login *clientconfig.Registry) (*Client, error) {
	var urls []string
	options := []sr.ClientOpt{sr.UserAgent("kafkatap"), sr.PreReq(login.Authorize)}
	for address := range strings.SplitSeq(addresses, ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		// An @ further on is the end of a password that was not escaped.
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, errors.New("give an http:// or https:// URL; in a user or password, write characters such as / as %2F")
		}
		if u.User != nil {
			password, _ := u.User.Password()
			options = append(options, sr.BasicAuth(u.User.Username(), password))
			u.User = nil
		}
		urls = append(urls, u.String())
	}
	client := &http.Client{
		Timeout:   requestTimeout,
		Transport: limited{&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: login.TLS, DisableKeepAlives: true}},
		// A redirect would carry the login to an address that the user did not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	api, err := sr.NewClient(append(options, sr.URLs(urls...), sr.HTTPClient(client))...)
	return &Client{api: api}, err
}

// limited bounds responses, which sr reads whole.
type limited struct{ http.RoundTripper }

func (l limited) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	}
	return response, err
}

func (c *Client) schema(ctx context.Context, id schemaID) (schema, error) {
	a, known := c.answers[id]
	if known {
		return a.schema, a.err
	}
	a.schema, a.err = c.fetch(ctx, id)
	if !errors.Is(a.err, errDown) {
		bounded.Put(&c.answers, maxSchemas, id, a)
	}
	return a.schema, a.err
}

// source is a schema's text, under the name by which others refer to it.
type source struct{ name, text string }

func (c *Client) fetch(ctx context.Context, id schemaID) (schema, error) {
	path := "/schemas/ids/" + id.String()
	if id.guid != "" {
		path = "/schemas/guids/" + id.guid
	}
	root, err := c.get(ctx, path)
	if err != nil {
		return nil, err
	}
	if root.Type == sr.TypeJSON {
		return compactJSON, nil
	}
	var references []source
	if err := c.addReferences(ctx, root, map[string]bool{}, &references); err != nil {
		return nil, err
	}
	parse := parseAvro
	if root.Type == sr.TypeProtobuf {
		parse = parseProtobuf
	}
	parsed, err := parse(root.Schema, references)
	if err != nil {
		return nil, fmt.Errorf("that schema cannot be read: %w", err)
	}
	return parsed, nil
}

// addReferences puts each schema after those that it needs.
func (c *Client) addReferences(ctx context.Context, from sr.Schema, seen map[string]bool, sources *[]source) error {
	for _, r := range from.References {
		if seen[r.Name] {
			continue
		}
		seen[r.Name] = true
		if len(seen) > maxReferences {
			return fmt.Errorf("that schema has more than %d references", maxReferences)
		}
		referred, err := c.get(ctx, fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(r.Subject), r.Version))
		if errors.Is(err, errDown) {
			return err
		}
		if err != nil {
			return fmt.Errorf("it refers to version %d of %s, and %w", r.Version, r.Subject, err)
		}
		if err := c.addReferences(ctx, referred, seen, sources); err != nil {
			return err
		}
		*sources = append(*sources, source{name: r.Name, text: referred.Schema})
	}
	return nil
}

// hasSubject fails only with errDown.
func (c *Client) hasSubject(ctx context.Context, subject string) (bool, error) {
	_, err := c.get(ctx, "/subjects/"+url.PathEscape(subject)+"/versions/latest")
	if errors.Is(err, errDown) {
		return false, err
	}
	return err == nil, nil
}

func (c *Client) get(ctx context.Context, path string) (s sr.Schema, err error) {
	if time.Now().Before(c.retryAt) {
		return s, c.failure
	}
	err = describe(c.api.Do(ctx, http.MethodGet, path, nil, &s))
	if errors.Is(err, errDown) {
		c.failure = err
		c.retryAt = time.Now().Add(downFor)
	}
	return s, err
}

// describe leaves out a response's body, which may repeat the login.
func describe(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%w: %w", errDown, failed)
	}
	refusal, ok := errors.AsType[*sr.ResponseError](err)
	switch {
	case !ok:
		return fmt.Errorf("%w: %w", errDown, err)
	case refusal.StatusCode == http.StatusNotFound:
		return fmt.Errorf("the registry has nothing at %s", refusal.URL)
	case refusal.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%w: it refuses the login (HTTP 401); give one in the URL or in --schema-registry-config", errDown)
	case refusal.StatusCode/100 == 4 && refusal.StatusCode != http.StatusTooManyRequests:
		return fmt.Errorf("the registry refuses to show it (HTTP %d)", refusal.StatusCode)
	}
	return fmt.Errorf("%w: %s answers with HTTP %d", errDown, refusal.URL, refusal.StatusCode)
}

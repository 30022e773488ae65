package clientconfig

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	tokenTimeout = 10 * time.Second
	// assumedLifetime is for a token that does not say when it expires.
	assumedLifetime = 5 * time.Minute
)

func (p properties) oauthMechanism(jaas properties) (sasl.Mechanism, error) {
	server, err := p.tokenServer(jaas)
	if err != nil {
		return nil, err
	}
	extensions, err := p.extensions(jaas)
	if err != nil {
		return nil, err
	}
	cache := &tokenCache{fetch: server.fetch}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := cache.get(ctx)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	}), nil
}

func (p properties) extensions(jaas properties) (map[string]string, error) {
	extensions := map[string]string{}
	for _, option := range jaas.settings {
		if name, ok := strings.CutPrefix(option.key, "extension_"); ok {
			extensions[name] = option.value
		}
	}
	if list := p.get("sasl.oauthbearer.extensions"); list.isSet() {
		for pair := range strings.SplitSeq(list.value, ",") {
			name, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
			if !ok {
				return nil, list.errorf("write it as name=value,name=value")
			}
			extensions[name] = value
		}
	}
	return extensions, nil
}

// tokenServer asks for tokens by the client-credentials grant.
type tokenServer struct {
	endpoint setting
	host     string
	grant    *clientcredentials.Config
	tls      *tls.Config
	client   *http.Client
}

func (p properties) tokenServer(jaas properties) (*tokenServer, error) {
	err := p.refuse("sasl.", "sasl.oauthbearer.assertion.file", "sasl.oauthbearer.assertion.private.key.file", "sasl.oauthbearer.assertion.private.key.pem")
	if err != nil {
		return nil, err
	}
	server, err := newTokenServer(p.get("sasl.oauthbearer.token.endpoint.url"))
	if err != nil {
		return nil, err
	}
	grant := server.grant
	if grant.ClientID, err = p.credential(jaas, "clientId", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id"); err != nil {
		return nil, err
	}
	if grant.ClientSecret, err = p.credential(jaas, "clientSecret", "sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"); err != nil {
		return nil, err
	}
	scope := p.get("sasl.oauthbearer.scope")
	if !scope.isSet() {
		scope = jaas.get("scope")
	}
	grant.Scopes = strings.Fields(scope.value)

	// The token server has CAs of its own: Java names them among the JAAS options.
	trust := p.get("https.ca.location", "https.ca.pem")
	if !trust.isSet() {
		trust = jaas.get("ssl.truststore.location", "ssl.truststore.certificates")
	}
	server.tls.RootCAs, err = certPool(trust, jaas.get("ssl.truststore.password"))
	return server, err
}

// newTokenServer leaves the client's credentials and the CAs to the caller.
func newTokenServer(endpoint setting) (*tokenServer, error) {
	address, err := url.Parse(endpoint.value)
	if err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return nil, endpoint.errorf("must be the https:// or http:// URL of a token server: OAUTHBEARER is supported with client credentials only")
	}
	grant := &clientcredentials.Config{TokenURL: endpoint.value}
	security := &tls.Config{}
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, DisableKeepAlives: true},
		// A redirect would carry the secret to an address that the file does not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &tokenServer{endpoint: endpoint, host: address.Host, grant: grant, tls: security, client: client}, nil
}

func (s *tokenServer) fetch() (string, time.Duration, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, s.client), tokenTimeout)
	defer cancel()
	token, err := s.grant.Token(ctx)
	if err != nil {
		return "", 0, &credentialError{s.describe(err).Error()}
	}
	return token.AccessToken, lifetime(token), nil
}

// describe leaves out the URL and the response's body, which may repeat the secret.
func (s *tokenServer) describe(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		code := ""
		if plainWord.MatchString(refusal.ErrorCode) && !strings.Contains(refusal.ErrorCode, s.grant.ClientSecret) {
			code = " " + refusal.ErrorCode
		}
		return s.endpoint.errorf("%s gave no token (HTTP %d%s); check the URL, and the client's id, secret and scope", s.host, refusal.Response.StatusCode, code)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return s.endpoint.errorf("cannot trust %s: %w; name its CA in https.ca.location, or as ssl.truststore.location inside sasl.jaas.config", s.host, bad.Err)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return s.endpoint.errorf("cannot reach %s: %w; check the URL and the network", s.host, failed.Err)
	}
	return s.endpoint.errorf("%s answered without an access_token; check that the URL is the token endpoint", s.host)
}

// lifetime believes the shorter of expires_in and a JWT's exp, which is what brokers go by.
func lifetime(token *oauth2.Token) time.Duration {
	expiry := token.Expiry
	if parts := strings.Split(token.AccessToken, "."); len(parts) == 3 {
		var claims struct{ Exp float64 }
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil {
			// An exp in the past says that our clock is wrong, and nothing about the token.
			if exp := time.Unix(int64(claims.Exp), 0); exp.After(time.Now()) && (expiry.IsZero() || exp.Before(expiry)) {
				expiry = exp
			}
		}
	}
	if expiry.IsZero() {
		return assumedLifetime
	}
	return time.Until(expiry)
}

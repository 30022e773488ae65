package clientconfig

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Registry says how to reach a Schema Registry. The zero value has no login, and trusts the system's CAs.
type Registry struct {
	TLS     *tls.Config
	headers http.Header
	// tokens is nil unless a token server gives the login.
	tokens *tokenCache
}

// Authorize adds the login to a request.
func (r *Registry) Authorize(request *http.Request) error {
	for name := range r.headers {
		request.Header.Set(name, r.headers.Get(name))
	}
	if r.tokens == nil {
		return nil
	}
	token, err := r.tokens.get(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	return err
}

// LoadRegistry reads the properties of a registry's client. It makes no connection.
func LoadRegistry(path string) (*Registry, error) {
	p, err := loadProperties(path, "a registry without a login needs no file")
	if err != nil {
		return nil, err
	}
	p = p.forRegistry()
	r, err := p.registry()
	if encodingErr := p.checkUsedValues(); encodingErr != nil {
		return nil, encodingErr
	}
	if err == nil && len(p.used) == 0 {
		return nil, fmt.Errorf("%s has no setting for a schema registry, such as basic.auth.user.info or schema.registry.ssl.truststore.location", path)
	}
	return r, err
}

// forRegistry drops the prefix that the keys may have. In a file that also
// serves a Kafka client, the TLS settings without it are the brokers'.
func (p properties) forRegistry() properties {
	isShared := p.last("security.protocol").isSet()
	p.settings = slices.DeleteFunc(p.settings, func(s setting) bool {
		return isShared && (strings.HasPrefix(s.key, "ssl.") || strings.HasPrefix(s.key, "enable.ssl."))
	})
	for i := range p.settings {
		p.settings[i].key = strings.TrimPrefix(p.settings[i].key, "schema.registry.")
	}
	return p
}

func (p properties) registry() (r *Registry, err error) {
	r = &Registry{headers: http.Header{}}
	r.TLS, err = p.tlsConfig()
	if err != nil {
		return nil, err
	}
	for _, prefix := range []string{"basic.auth.", "bearer.auth."} {
		if err := p.refusePlaceholders(prefix); err != nil {
			return nil, err
		}
	}
	for header, key := range map[string]string{"Target-Sr-Cluster": "bearer.auth.logical.cluster", "Confluent-Identity-Pool-Id": "bearer.auth.identity.pool.id"} {
		if s := p.get(key); s.isSet() {
			r.headers.Set(header, s.value)
		}
	}
	return r, p.setRegistryLogin(r)
}

func (p properties) setRegistryLogin(r *Registry) error {
	user := p.get("basic.auth.user.info")
	token := p.get("bearer.auth.token")
	endpoint := p.get("bearer.auth.issuer.endpoint.url")
	source := p.last("basic.auth.credentials.source")
	if !source.isSet() {
		source = p.last("bearer.auth.credentials.source")
	}
	switch {
	case user.isSet() && !strings.Contains(user.value, ":"):
		return user.errorf("write it as USER:PASSWORD")
	case user.isSet():
		r.headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.value)))
	case token.isSet():
		r.headers.Set("Authorization", "Bearer "+token.value)
	case endpoint.isSet():
		server, err := p.registryTokenServer(endpoint)
		if err != nil {
			return err
		}
		r.tokens = &tokenCache{fetch: server.fetch}
	case source.isSet() && source.value != "URL":
		return source.errorf("give the login itself, in basic.auth.user.info, bearer.auth.token or bearer.auth.issuer.endpoint.url")
	}
	return nil
}

func (p properties) registryTokenServer(endpoint setting) (*tokenServer, error) {
	id := p.get("bearer.auth.client.id")
	secret := p.get("bearer.auth.client.secret")
	for _, s := range []setting{id, secret} {
		if !s.isSet() {
			return nil, s.errorf("not set, though bearer.auth.issuer.endpoint.url is")
		}
	}
	server, err := newTokenServer(endpoint)
	if err != nil {
		return nil, err
	}
	server.grant.ClientID = id.value
	server.grant.ClientSecret = secret.value
	server.grant.Scopes = strings.Fields(p.get("bearer.auth.scope").value)
	server.tls.RootCAs, err = certPool(p.get("https.ca.location", "https.ca.pem"), setting{})
	return server, err
}

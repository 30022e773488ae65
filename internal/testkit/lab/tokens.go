package lab

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// The one client that a TokenServer knows. Its principal is User:lab-client.
const (
	ClientID     = "lab-client"
	ClientSecret = "lab-test-secret"
)

// TokenServer issues signed JWTs by OAuth's client-credentials grant. It needs no cluster.
type TokenServer struct {
	URL string // the token endpoint

	server   *httptest.Server
	key      *rsa.PrivateKey
	lifetime atomic.Int64
	issued   atomic.Int64
}

// NewTokenServer listens on loopback. Tokens last an hour until SetLifetime is called.
func NewTokenServer() (*TokenServer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	s := &TokenServer{key: key}
	s.SetLifetime(time.Hour)
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", s.grant)
	s.server = httptest.NewServer(mux)
	s.URL = s.server.URL + "/token"
	return s, nil
}

// SetLifetime sets how long later tokens last, in whole seconds.
func (s *TokenServer) SetLifetime(d time.Duration) { s.lifetime.Store(int64(d / time.Second)) }

// Issued counts the tokens given out.
func (s *TokenServer) Issued() int { return int(s.issued.Load()) }

// Close stops the server.
func (s *TokenServer) Close() { s.server.Close() }

func (s *TokenServer) grant(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":%q}`, code)
	}
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret {
		refuse(http.StatusUnauthorized, "invalid_client")
		return
	}
	if r.PostFormValue("grant_type") != "client_credentials" {
		refuse(http.StatusBadRequest, "unsupported_grant_type")
		return
	}
	lifetime := s.lifetime.Load()
	token, err := s.sign(lifetime)
	if err != nil {
		refuse(http.StatusInternalServerError, "server_error")
		return
	}
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, token, lifetime)
}

var base64URL = base64.RawURLEncoding.EncodeToString

// sign writes one fixed shape of JWT, which is less code than configuring a library.
func (s *TokenServer) sign(lifetime int64) (string, error) {
	now := time.Now().Unix()
	claims := fmt.Appendf(nil, `{"iss":"kafka-lab","aud":"kafka","sub":%q,"iat":%d,"exp":%d,"jti":"%d"}`,
		ClientID, now, now+lifetime, s.issued.Add(1))
	signed := base64URL([]byte(`{"alg":"RS256","typ":"JWT","kid":"lab"}`)) + "." + base64URL(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, s.key, crypto.SHA256, digest[:])
	return signed + "." + base64URL(signature), err
}

// keySet is the JWKS with which brokers check tokens. AQAB is Go's fixed exponent, 65537.
func (s *TokenServer) keySet() []byte {
	return fmt.Appendf(nil, `{"keys":[{"kty":"RSA","use":"sig","alg":"RS256","kid":"lab","n":%q,"e":"AQAB"}]}`,
		base64URL(s.key.N.Bytes()))
}

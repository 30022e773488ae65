package clientconfig

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"kafkatap/internal/testkit/lab"
)

func TestConnectionsShareOneToken(t *testing.T) {
	tokens, err := lab.NewTokenServer()
	if err != nil {
		t.Fatal(err)
	}
	defer tokens.Close()
	for i, text := range []string{
		`sasl.jaas.config=M required clientId="lab-client" clientSecret="lab-test-secret" extension_pool="p1";`,
		"sasl.oauthbearer.client.id=lab-client\nsasl.oauthbearer.client.secret=lab-test-secret\nsasl.oauthbearer.extensions=pool=p1",
	} {
		c := mustLoad(t, oauthHead+"sasl.oauthbearer.token.endpoint.url="+tokens.URL+"\n"+text)
		var logins sync.WaitGroup
		for range 50 {
			logins.Go(func() {
				_, message, err := c.SASL.Authenticate(t.Context(), "")
				if err != nil || !strings.Contains(string(message), "auth=Bearer ey") || !strings.Contains(string(message), "\x01pool=p1\x01") {
					t.Errorf("sends %q: %v", message, err)
				}
			})
		}
		logins.Wait()
		if tokens.Issued() != i+1 {
			t.Errorf("%d tokens were issued to %d configurations", tokens.Issued(), i+1)
		}
	}
}

func TestTokenServerErrorsHoldNoSecret(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 401 invalid_client": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client","error_description":"my-secret is wrong"}`)
		},
		"HTTP 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"without an access_token": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>my-secret") },
		"cannot reach":            func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		server := httptest.NewServer(handler)
		c := mustLoad(t, oauthHead+"sasl.oauthbearer.client.id=a\nsasl.oauthbearer.client.secret=my-secret\nsasl.oauthbearer.token.endpoint.url="+server.URL+"?key=url-secret")
		_, _, err := c.SASL.Authenticate(t.Context(), "")
		if got := c.Explain(err); !strings.Contains(got, want) || strings.Contains(got+err.Error(), "-secret") {
			t.Errorf("got %v, want %s", err, want)
		}
		server.Close()
	}
}

func TestTokenServerHasItsOwnCA(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"for-%s"}`, r.PostFormValue("scope"))
	}))
	defer server.Close()
	ca := write(t, string(server.Certificate().Raw))
	text := oauthHead + "sasl.oauthbearer.client.id=a\nsasl.oauthbearer.client.secret=b\nsasl.oauthbearer.scope=read\nsasl.oauthbearer.token.endpoint.url=" + server.URL
	if _, _, err := mustLoad(t, text).SASL.Authenticate(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "https.ca.location") {
		t.Errorf("an unknown CA gives %v", err)
	}
	if got := firstMessage(t, mustLoad(t, text+"\nhttps.ca.location="+ca)); !strings.Contains(got, "Bearer for-read") {
		t.Errorf("sends %q", got)
	}
}

func TestLifetimeIsTheShorterClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jwt := func(d time.Duration) string {
			return "h." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(d).Unix())) + ".s"
		}
		inAnHour := time.Now().Add(time.Hour)
		for want, token := range map[time.Duration]oauth2.Token{
			time.Minute:     {AccessToken: jwt(time.Minute), Expiry: inAnHour},
			time.Hour:       {AccessToken: jwt(-time.Minute), Expiry: inAnHour},
			2 * time.Hour:   {AccessToken: jwt(2 * time.Hour)},
			assumedLifetime: {AccessToken: "opaque"},
		} {
			if got := lifetime(&token); got != want {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}

func TestTokenIsRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches int
		var outage error
		var delay time.Duration
		cache := &tokenCache{fetch: func() (string, time.Duration, error) {
			fetches++
			time.Sleep(delay)
			return fmt.Sprint("token ", fetches), 100 * time.Second, outage
		}}
		after := func(seconds time.Duration, want string) {
			t.Helper()
			time.Sleep(seconds * time.Second)
			got, err := cache.get(t.Context())
			if err != nil {
				got = err.Error()
			}
			synctest.Wait()
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		after(0, "token 1")
		after(74, "token 1")
		after(2, "token 2")
		outage = errors.New("down")
		after(80, "token 2")
		after(21, "down")
		outage = nil
		after(0, "down") // too soon to ask again
		after(1, "token 5")
		delay = tokenTimeout
		after(80, "token 5") // a slow server does not hold a login up
		after(10, "token 6")

		time.Sleep(time.Hour)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := cache.get(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a login that ran out of time gives %v", err)
		}
		after(10, "token 7")
	})
}

func TestShortTokenIsNotUsedInItsLastSeconds(t *testing.T) {
	for lifetime, want := range map[time.Duration]time.Duration{
		time.Hour:       45 * time.Minute,
		6 * time.Second: 2 * time.Second,
		2 * time.Second: 200 * time.Millisecond,
	} {
		if got := usefulLife(lifetime); got != want {
			t.Errorf("a token of %v is used for %v, want %v", lifetime, got, want)
		}
	}
}

package clientconfig

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"
)

// kerberosLogin shares one client's tickets among all connections. It reads the
// keytab or the ticket cache again when the file changes, as it does at kinit.
type kerberosLogin struct {
	service string
	source  kerberosSource

	mu       sync.Mutex
	client   *client.Client
	modified time.Time
	// failures keep a crowd of connections from asking the KDC the same thing again.
	failures map[string]error
	failedAt time.Time
}

func (*kerberosLogin) Name() string { return "GSSAPI" }

// Authenticate does not wait past ctx, though the library's calls to the KDC do.
func (k *kerberosLogin) Authenticate(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	type result struct {
		session sasl.Session
		message []byte
		err     error
	}
	done := make(chan result, 1)
	go func() {
		// Kerberos writes host names in lower case.
		session, message, err := k.start(ctx, strings.ToLower(broker))
		done <- result{session, message, err}
	}()
	select {
	case r := <-done:
		return r.session, r.message, r.err
	case <-ctx.Done():
		return nil, nil, &credentialError{"no Kerberos ticket came in time; check that the KDC in krb5.conf can be reached"}
	}
}

func (k *kerberosLogin) start(ctx context.Context, broker string) (sasl.Session, []byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if err := k.reload(); err != nil {
		return nil, nil, &credentialError{err.Error()}
	}
	if time.Since(k.failedAt) >= retryPause {
		clear(k.failures)
	}
	if err := k.failures[broker]; err != nil {
		return nil, nil, err
	}
	session, message, err := kerberos.Auth{Client: k.client, Service: k.service}.AsMechanism().Authenticate(ctx, broker)
	if err != nil {
		if len(k.failures) == 0 {
			k.failedAt = time.Now()
		}
		k.failures[broker] = &credentialError{k.describe(err, broker)}
		return nil, nil, k.failures[broker]
	}
	return session, message, nil
}

// reload keeps the old client while the file is missing or half written.
func (k *kerberosLogin) reload() error {
	var modified time.Time
	if info, err := os.Stat(k.source.path); err == nil {
		modified = info.ModTime()
	}
	if k.client != nil && modified.Equal(k.modified) {
		return nil
	}
	fresh, err := k.source.open()
	switch {
	case err == nil:
		if k.client != nil {
			k.client.Destroy()
		}
		k.client = fresh
		k.modified = modified
		clear(k.failures)
	case k.client == nil:
		return err
	}
	return nil
}

// describe goes by the library's words, since its errors wrap nothing.
func (k *kerberosLogin) describe(err error, broker string) string {
	host := broker[:max(strings.LastIndexByte(broker, ':'), 0)]
	service := k.service + "/" + host
	user := k.client.Credentials.CName().PrincipalNameString() + "@" + k.client.Credentials.Domain()
	said := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case said("KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return "the KDC does not know the service " + service + "; name the broker as its own principal does, and check sasl.kerberos.service.name"
	case said("KDC_ERR_C_PRINCIPAL_UNKNOWN"):
		return "the KDC does not know " + user + "; check the principal and its realm"
	case said("KDC_ERR_PREAUTH_FAILED"), said("Decrypting_Error"), said("matching key not found"):
		return "the key of " + user + " in " + k.source.path + " is not the one that the KDC has; export the keytab again"
	case said("no valid existing session"), said("KRB_AP_ERR_TKT_EXPIRED"):
		return "the ticket of " + user + " has expired; run kinit, or use a keytab"
	case said("KRB_AP_ERR_SKEW"), said("clock skew"):
		return "this machine's clock is too far from the KDC's; set it right"
	case said("Networking_Error"):
		return "cannot reach a KDC of " + k.client.Credentials.Domain() + "; check the network, and in krb5.conf the realm's kdc or dns_lookup_kdc"
	}
	return "cannot get a Kerberos ticket for " + service + ": " + err.Error()
}

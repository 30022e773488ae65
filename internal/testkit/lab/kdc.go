package lab

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Realm is the KDC's.
const Realm = "LAB.TEST"

// KDC is MIT's Kerberos server on loopback, from Debian's krb5-kdc,
// krb5-admin-server and krb5-user.
type KDC struct {
	t   testing.TB
	dir string
}

// NewKDC starts a KDC that lasts as long as one test. It sets KRB5_CONFIG for
// the test, and so for the programs that the test starts.
func NewKDC(t testing.TB) *KDC {
	t.Helper()
	k := &KDC{t: t, dir: t.TempDir()}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	free.Close()
	settings := fmt.Sprintf(`[libdefaults]
default_realm = %[1]s
dns_lookup_kdc = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
[realms]
%[1]s = {
  kdc = %[2]s
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
}
`, Realm, address, k.dir)
	if err := os.WriteFile(k.Path("krb5.conf"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KRB5_CONFIG", k.Path("krb5.conf"))
	t.Setenv("KRB5_KDC_PROFILE", k.Path("krb5.conf"))
	k.Run("kdb5_util", "create", "-s", "-P", "lab-master-password")
	server := exec.CommandContext(t.Context(), "krb5kdc", "-n")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The end of the test has killed it.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return k
		}
	}
	t.Fatalf("krb5kdc does not listen on %s", address)
	return nil
}

// Path locates a file in the KDC's directory.
func (k *KDC) Path(name string) string { return filepath.Join(k.dir, name) }

// Run runs one of Kerberos's programs, such as kinit.
func (k *KDC) Run(program string, args ...string) {
	k.t.Helper()
	if _, err := output(program, exec.Command(program, args...)); err != nil {
		k.t.Fatal(err)
	}
}

// Keytab makes a principal or gives it new keys, and returns the file that holds them.
// options are those of kadmin's ktadd.
func (k *KDC) Keytab(file, principal, options string) string {
	k.t.Helper()
	k.Run("kadmin.local", "-q", "addprinc -randkey +requires_preauth "+principal)
	k.Run("kadmin.local", "-q", fmt.Sprintf("ktadd -k %s %s %s", k.Path(file), options, principal))
	return k.Path(file)
}

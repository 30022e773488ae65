package clientconfig

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

const kerberosHead = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI\n"

func TestKerberosFilesAreCheckedAtOnce(t *testing.T) {
	table := keytab.New()
	if err := table.AddEntry("alice", "SHOP.TEST", "password", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96); err != nil {
		t.Fatal(err)
	}
	whole, err := table.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	good := kerberosHead + "sasl.kerberos.keytab=" + write(t, string(whole))
	for name, tc := range map[string]struct{ text, variable, value, want string }{
		"a good keytab":     {text: good + "\nsasl.kerberos.principal=alice", want: "<nil>"},
		"another principal": {text: good + "\nsasl.kerberos.principal=bob", want: `no key for the principal "bob@SHOP.TEST", only for ["alice@SHOP.TEST"]`},
		"a missing keytab":  {text: kerberosHead + "sasl.kerberos.keytab=typo.keytab", want: "cannot read typo.keytab"},
		"a torn keytab":     {text: kerberosHead + "sasl.kerberos.keytab=" + write(t, string(whole[:len(whole)-9])), want: "is not a whole keytab"},
		"an unnamed keytab": {text: kerberosHead + "sasl.jaas.config=M required useKeyTab=true;", want: "needs keyTab"},
		"no krb5.conf":      {good, "KRB5_CONFIG", "typo.conf", "cannot read typo.conf"},
		"no cache":          {kerberosHead, "KRB5CCNAME", "FILE:typo", "cannot read the ticket cache typo"},
		"a torn cache":      {kerberosHead, "KRB5CCNAME", write(t, "\x05\x04\x00"), "is not a ticket cache"},
		"a keyring":         {kerberosHead, "KRB5CCNAME", "KEYRING:persistent:0", "is not a file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KRB5_CONFIG", write(t, "[libdefaults]\ndefault_realm = SHOP.TEST\n"))
			if tc.variable != "" {
				t.Setenv(tc.variable, tc.value)
			}
			_, err := Load(write(t, tc.text))
			got := fmt.Sprint(err)
			if !strings.Contains(got, tc.want) || strings.Contains(got, string(table.Entries[0].Key.KeyValue[:4])) {
				t.Errorf("got %q, want %q and no key", got, tc.want)
			}
		})
	}
}

//go:build integration && linux

package endtoend

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/internal/testkit/lab"
)

// kerberosCluster has one broker, whose SASL port takes tickets for sessions of 2 s.
func kerberosCluster(t *testing.T, kdc *lab.KDC) *lab.Cluster {
	t.Setenv("JAVA_TOOL_OPTIONS", "-Djava.security.krb5.conf="+kdc.Path("krb5.conf"))
	cluster := lab.New(t, lab.Options{Brokers: 1, Secure: true, Properties: []string{
		"auto.create.topics.enable=true",
		"sasl.kerberos.service.name=kafka",
		"listener.name.sasl.sasl.enabled.mechanisms=GSSAPI",
		"listener.name.sasl.connections.max.reauth.ms=2000",
		fmt.Sprintf(`listener.name.sasl.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required `+
			`useKeyTab=true storeKey=true isInitiator=false keyTab=%q principal="kafka/{HOST}@%s";`, kdc.Path("broker.keytab"), lab.Realm),
	}})
	// Java reads the keytab at each login.
	kdc.Keytab("broker.keytab", "kafka/"+cluster.Host(1), "")
	return cluster
}

func TestKerberos(t *testing.T) {
	kdc := lab.NewKDC(t)
	cluster := kerberosCluster(t, kdc)
	broker := cluster.Addr(1, lab.SASL)
	const head = "security.protocol=SASL_PLAINTEXT\n"
	withKeytab := func(path string) string { return head + "sasl.mechanisms=GSSAPI\nsasl.kerberos.keytab=" + path + "\n" }
	withCache := func(name string) string {
		return head + fmt.Sprintf("sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useTicketCache=true ticketCache=%q;", kdc.Path(name))
	}
	stale := kdc.Keytab("stale.keytab", "alice", "")
	alice := kdc.Keytab("alice.keytab", "alice", "")
	kdc.Keytab("other.keytab", "other/"+cluster.Host(1), "")
	kdc.Run("kinit", "-k", "-t", alice, "-c", kdc.Path("alice.cache"), "alice")
	kdc.Run("kinit", "-k", "-t", alice, "-c", kdc.Path("brief.cache"), "-l", "2s", "alice")
	briefEnds := time.Now().Add(3 * time.Second)

	for name, tc := range map[string]struct{ properties, want string }{
		"a keytab": {withKeytab(alice), ""},
		"a keytab, as Java names it": {head + fmt.Sprintf(`sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required `+
			`useKeyTab=true keyTab=%q principal="alice@%s" serviceName="kafka";`, alice, lab.Realm), ""},
		"a keytab with one kind of key": {withKeytab(kdc.Keytab("bob.keytab", "bob/host", "-e aes128-cts:normal")), ""},
		"a ticket cache":                {withCache("alice.cache"), ""},
		"a stale keytab":                {withKeytab(stale), "export the keytab again"},
		"an unknown service":            {withKeytab(alice) + "sasl.kerberos.service.name=typo", "does not know the service typo/" + cluster.Host(1)},
		"another service":               {withKeytab(alice) + "sasl.kerberos.service.name=other", "refused the Kerberos ticket"},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, exec.Command(kafkatap, "versions", "--timeout", "3m", "-b", broker, "--command-config", writeFile(t, tc.properties)))
			if failed := p.wait() != 0; failed != (tc.want != "") || !strings.Contains(p.stderr.String(), tc.want) {
				t.Errorf("want %q", tc.want)
			}
		})
	}

	t.Run("the proxy takes a new ticket, renews its sessions and publishes", func(t *testing.T) {
		time.Sleep(time.Until(briefEnds))
		config := writeFile(t, withKeytab(alice))
		proxy := start(t, exec.Command(kafkatap, "proxy", "--listen", "127.0.0.1:0", "-b", broker, "--dial-timeout", "1m",
			"--command-config", writeFile(t, withCache("brief.cache")), "--publish", broker+"/events", "--publish-config", config))
		address := proxy.await(`listening on (127\.0\.0\.1:\d+)`)
		proxy.await("has expired; run kinit")
		check(os.Rename(kdc.Path("alice.cache"), kdc.Path("brief.cache")))

		client := must(kgo.NewClient(kgo.SeedBrokers(address), kgo.ClientID("no-login"), kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1)))
		defer client.Close()
		for range 4 {
			if err := client.ProduceSync(patiently(t), &kgo.Record{Topic: "orders"}).FirstErr(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
		said := proxy.stderr.String()
		// A slow broker may still be making the topic.
		refusals := strings.Count(said, "cannot publish") - strings.Count(said, "the topic does not exist")
		if strings.Contains(said, "cannot renew") || refusals > 0 {
			t.Error("a login failed")
		}
		reader := must(kgo.NewClient(kgo.SeedBrokers(cluster.Addr(1, lab.Plaintext)), kgo.ConsumeTopics("events")))
		defer reader.Close()
		if reader.PollFetches(patiently(t)).NumRecords() == 0 {
			t.Error("nothing was published")
		}
	})
}

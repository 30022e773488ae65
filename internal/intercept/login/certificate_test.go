package login

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafkatap/proxy"
)

// identity is a self-signed certificate for 127.0.0.1, with its key.
type identity []byte

func newIdentity() identity {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(nil, template, template, public, private))})
	return append(cert, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...)
}

func (id identity) certificates() []tls.Certificate {
	return []tls.Certificate{must(tls.X509KeyPair(id, id))}
}

func (id identity) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(id)
	return pool
}

func (id identity) save(path string) string {
	must(0, os.WriteFile(path+".new", id, 0o600))
	must(0, os.Rename(path+".new", path))
	return path
}

func TestTLSOnBothSidesWithRotation(t *testing.T) {
	broker, first, second, client := newIdentity(), newIdentity(), newIdentity(), newIdentity()
	cluster := must(kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, "orders"), kfake.TLS(&tls.Config{Certificates: broker.certificates()})))
	defer cluster.Close()
	path := first.save(filepath.Join(t.TempDir(), "proxy.pem"))
	warnings := make(chan error, 10)
	serving := must(ServerTLS(ServerFiles{Cert: path, Key: path, ClientCA: client.save(path + ".ca")}, func(err error) { warnings <- err }))
	addr, logs := serve(t, proxy.Config{Bootstrap: cluster.ListenAddrs(), ClientTLS: serving, BrokerTLS: &tls.Config{RootCAs: broker.pool()}})
	trusting := func(id identity) kgo.Opt {
		return kgo.DialTLSConfig(&tls.Config{RootCAs: id.pool(), Certificates: client.certificates()})
	}

	produce(t, addr, trusting(first))
	identity("half written").save(path)
	produce(t, addr, trusting(first))
	second.save(path)
	produce(t, addr, trusting(second))
	warning := <-warnings
	if len(warnings) > 0 {
		t.Errorf("the broken file was reported more than once: %v", warning)
	}

	stranger := must(tls.Dial("tcp", addr, &tls.Config{RootCAs: second.pool()}))
	defer stranger.Close()
	awaitLog(t, logs, "didn't provide a certificate")

	_, logs = serve(t, proxy.Config{Bootstrap: cluster.ListenAddrs(), BrokerTLS: &tls.Config{RootCAs: first.pool()}})
	awaitLog(t, logs, "unknown authority")
}

package login

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"kafkatap/internal/text"
)

// ServerFiles names the PEM files with which the proxy serves TLS.
type ServerFiles struct {
	Cert, Key string
	// ClientCA, when set, makes clients present a certificate that it signed.
	ClientCA string
}

// ServerTLS returns a configuration that follows the files as they change.
// While they are unusable, as in the middle of a rotation, the last good ones
// serve and warn is told, on a goroutine that no handshake waits for.
func ServerTLS(files ServerFiles, warn func(error)) (*tls.Config, error) {
	if files.Cert == "" || files.Key == "" {
		return nil, errors.New("serving TLS needs both --tls-cert and --tls-key")
	}
	loaded := files.stamps()
	config, err := files.load()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		mu.Lock()
		defer mu.Unlock()
		if current := files.stamps(); !slices.EqualFunc(current, loaded, unchanged) {
			loaded = current
			fresh, err := files.load()
			if err != nil {
				go warn(fmt.Errorf("keeping the last good certificate: %w", err))
			} else {
				config = fresh
			}
		}
		return config, nil
	}}, nil
}

// stamps holds nil for a file that cannot be seen.
func (f ServerFiles) stamps() (all []os.FileInfo) {
	for _, path := range []string{f.Cert, f.Key, f.ClientCA} {
		info, _ := os.Stat(path)
		all = append(all, info)
	}
	return all
}

func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

func (f ServerFiles) load() (*tls.Config, error) {
	pair, err := f.loadKeyPair()
	if err != nil {
		return nil, fmt.Errorf("cannot load --tls-cert %s with --tls-key %s: %w", f.Cert, f.Key, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	if f.ClientCA == "" {
		return config, nil
	}
	pem, err := os.ReadFile(f.ClientCA)
	if err != nil {
		return nil, fmt.Errorf("cannot load --tls-client-ca: %w", err)
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs = x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(text.Decode(pem)) {
		return nil, fmt.Errorf("--tls-client-ca %s holds no PEM certificate", f.ClientCA)
	}
	return config, nil
}

func (f ServerFiles) loadKeyPair() (tls.Certificate, error) {
	cert, err := os.ReadFile(f.Cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := os.ReadFile(f.Key)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(text.Decode(cert), text.Decode(key))
}

package clientconfig

import (
	"crypto/x509"
	"os"
	"path/filepath"
)

// certPool loads the CAs that source names. It returns nil for the system's.
func certPool(source, password setting) (*x509.CertPool, error) {
	if !source.isSet() || source.value == "probe" { // librdkafka's word for the system's
		return nil, nil
	}
	var certs []*x509.Certificate
	if info, err := os.Stat(source.path()); err == nil && info.IsDir() {
		if certs, err = certsInDirectory(source.path()); err != nil {
			return nil, source.errorf("%w; check the directory's permissions", err)
		}
	} else {
		s, err := openStore(source, password, nil)
		if err != nil {
			return nil, err
		}
		certs = s.certs
	}
	if len(certs) == 0 {
		return nil, source.errorf("it holds no certificate; give the CA that signed the server's certificate")
	}
	return poolOf(certs), nil
}

// certsInDirectory skips what is not a certificate, as OpenSSL does.
func certsInDirectory(dir string) (certs []*x509.Certificate, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if data, err := readFile(filepath.Join(dir, entry.Name())); err == nil {
			if s, err := readPEM(decodeText(data), nil); err == nil {
				certs = append(certs, s.certs...)
			}
		}
	}
	return certs, err
}

func poolOf(certs []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}

package clientconfig

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/youmark/pkcs8"

	"kafkatap/internal/text"
)

// encoding/pem needs line breaks, which PEM in a properties file has lost or spells as \n.
var (
	pemBlock  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)
	pemCipher = regexp.MustCompile(`DEK-Info:\s*(DES[A-Z0-9-]+,[0-9A-Fa-f]{16}|AES[A-Z0-9-]+,[0-9A-Fa-f]{32})`)
	pemBreaks = strings.NewReplacer(`\n`, "\n", `\r`, "\n")
)

func readPEM(content string, keyPasswords []string) (s store, err error) {
	matches := pemBlock.FindAllStringSubmatch(pemBreaks.Replace(content), -1)
	if len(matches) != strings.Count(content, "-----BEGIN") {
		return s, errors.New("a PEM block has no END line; copy it whole, and inside a properties file end each of its lines but the last with a backslash")
	}
	for n, match := range matches {
		block := &pem.Block{Type: match[1]}
		body := match[2]
		if at := pemCipher.FindStringSubmatchIndex(body); at != nil {
			block.Headers = map[string]string{"DEK-Info": body[at[2]:at[3]]}
			body = body[at[1]:]
		}
		if !utf8.ValidString(body) {
			return s, fmt.Errorf("PEM block %d is not UTF-8; %s", n+1, text.SaveAsUTF8)
		}
		if block.Bytes, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), "")); err != nil {
			return s, fmt.Errorf("PEM block %d is not base64; copy it again", n+1)
		}
		switch {
		case block.Type == "CERTIFICATE":
			err = s.addCert(block.Bytes)
		case strings.HasSuffix(block.Type, "PRIVATE KEY") && keyPasswords != nil:
			err = s.addPEMKey(block, keyPasswords)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *store) addCert(der []byte) error {
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return fmt.Errorf("certificate %d cannot be read (%w); export it again", len(s.certs)+1, err)
	}
	s.certs = append(s.certs, cert)
	return nil
}

func (s *store) addPEMKey(block *pem.Block, passwords []string) (err error) {
	for _, password := range passwords {
		var key crypto.PrivateKey
		if key, err = decryptKey(block, []byte(password)); err == nil {
			return s.addKey(key)
		}
	}
	return err
}

func decryptKey(block *pem.Block, password []byte) (key crypto.PrivateKey, err error) {
	if block.Type == "ENCRYPTED PRIVATE KEY" {
		return decryptPKCS8(block.Bytes, password)
	}
	der := block.Bytes
	failure := errKeyType
	if block.Headers != nil {
		failure = errKeyPassword
		//nolint:staticcheck // weak, but `openssl rsa -aes256` wrote it for decades
		if der, err = x509.DecryptPEMBlock(block, password); err != nil {
			return nil, failure
		}
	}
	if key, ok := parseKey(der); ok {
		return key, nil
	}
	return nil, failure
}

func decryptPKCS8(der, password []byte) (key crypto.PrivateKey, err error) {
	defer func() {
		if recover() != nil { // the library hands a damaged length straight to the cipher
			err = errKeyType
		}
	}()
	key, _, err = pkcs8.ParsePrivateKey(der, password)
	switch {
	case err == nil:
		return key, nil
	case len(password) == 0, strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	}
	return nil, fmt.Errorf("the key's encryption is not supported (%w); convert it with openssl pkcs8 -topk8 -v2 aes-256-cbc", err)
}

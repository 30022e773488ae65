package tlsdecrypt

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"kafkatap/internal/capfile/tlskey"
	"kafkatap/internal/text"
)

// The secrets that a session needs, as indexes into secrets.
const (
	masterSecret = iota
	clientHandshakeSecret
	serverHandshakeSecret
	clientTrafficSecret
	serverTrafficSecret
	secretKinds
)

var labels = map[string]int{
	"CLIENT_RANDOM":                   masterSecret,
	"CLIENT_HANDSHAKE_TRAFFIC_SECRET": clientHandshakeSecret,
	"SERVER_HANDSHAKE_TRAFFIC_SECRET": serverHandshakeSecret,
	"CLIENT_TRAFFIC_SECRET_0":         clientTrafficSecret,
	"SERVER_TRAFFIC_SECRET_0":         serverTrafficSecret,
}

type (
	random  [32]byte
	secrets [secretKinds][]byte
)

// maxLine is far longer than a line with a secret.
const maxLine = 4096

// KeyLog holds TLS secrets in the SSLKEYLOGFILE format. The zero value is
// empty and ready to use, from any goroutine.
type KeyLog struct {
	mu       sync.Mutex
	sessions generations[random, secrets]
	// resumable has master secrets by the hash of a session id or ticket.
	resumable generations[random, secrets]
	// current has the keys that were taken from a running process.
	current generations[tlskey.Ends, []tlskey.Secret]

	// path is the followed file, of which offset bytes have been read.
	path   string
	file   fs.FileInfo
	offset int64
	// followed takes the bytes of that file, and keeps its unfinished line.
	followed io.Writer
}

// Add takes in the text of a key log, such as a pcapng file holds.
func (k *KeyLog) Add(content []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, _ = k.readAll(bytes.NewReader(content)) // Reading memory cannot fail.
}

// Load takes in a key log file, which must hold at least one secret.
func (k *KeyLog) Load(path string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	found, err := k.readAll(file)
	if err != nil {
		return unreadable(path, err)
	}
	if !found {
		return fmt.Errorf("the key log %s holds no TLS secrets: it needs lines that begin CLIENT_RANDOM or CLIENT_TRAFFIC_SECRET_0, "+
			"which the client or broker writes as it connects (a certificate or private key will not do); if it has them, %s", path, text.SaveAsUTF8)
	}
	return nil
}

// Follow takes in a key log file as it grows. The file may be empty or not
// there yet, and may be replaced. While a log is followed, a connection waits
// a little for its secrets.
func (k *KeyLog) Follow(path string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.path = path
	if err := k.catchUp(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unreadable(path, err)
	}
	return nil
}

func unreadable(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot read the key log %s: %w: name the file that the client or broker writes its TLS secrets to", path, err)
}

func (k *KeyLog) catchUp() error {
	info, err := os.Stat(k.path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("only a regular file can be followed")
	}
	if k.file == nil || !os.SameFile(info, k.file) || info.Size() < k.offset {
		k.file = info
		k.offset = 0
		k.followed = text.NewWriter(&keyLines{log: k})
	} else if info.Size() == k.offset {
		return nil
	}
	file, err := os.Open(k.path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(k.followed, io.NewSectionReader(file, k.offset, info.Size()-k.offset))
	k.offset += size
	return err
}

// readAll reads a whole key log, and reports whether it held a secret.
func (k *KeyLog) readAll(r io.Reader) (found bool, err error) {
	lines := &keyLines{log: k}
	if _, err := io.Copy(lines, text.NewReader(r)); err != nil {
		return false, err
	}
	lines.endLine()
	return lines.found, nil
}

// keyLines adds each line that is written to it to a key log.
type keyLines struct {
	log   *KeyLog
	line  []byte
	found bool
}

func (l *keyLines) Write(p []byte) (int, error) {
	for _, b := range p {
		switch {
		case b == '\n' || b == '\r':
			l.endLine()
		case b == 0 && len(l.line) == 0:
			// A file that was truncated under its writer begins with zeros.
		case len(l.line) < maxLine:
			l.line = append(l.line, b)
		}
	}
	return len(p), nil
}

func (l *keyLines) endLine() {
	if l.log.addLine(l.line) {
		l.found = true
	}
	l.line = l.line[:0]
}

func (k *KeyLog) addLine(line []byte) bool {
	fields := strings.FieldsFunc(strings.ToUpper(string(line)), func(r rune) bool { return r <= ' ' || r > '~' || r == '"' })
	if len(fields) < 3 {
		return false
	}
	if fields[0] == tlskey.Label {
		return k.addCurrent(fields[1:])
	}
	kind, known := labels[fields[0]]
	// Java agents write TLS 1.2 secrets as "RSA Session-ID:... Master-Key:...".
	name, bySessionID := strings.CutPrefix(fields[1], "SESSION-ID:")
	id, idErr := hex.DecodeString(name)
	secret, secretErr := hex.DecodeString(strings.TrimPrefix(fields[2], "MASTER-KEY:"))
	if bySessionID && fields[0] == "RSA" && len(id) > 0 {
		hashed := sha256.Sum256(id)
		kind = masterSecret
		known = true
		id = hashed[:]
	}
	if !known || idErr != nil || secretErr != nil || len(id) != len(random{}) || len(secret) != 32 && len(secret) != 48 {
		return false
	}
	session := k.sessions.get(random(id))
	session[kind] = secret
	k.sessions.put(random(id), session, k.path != "")
	return true
}

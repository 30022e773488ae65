package tlsdecrypt

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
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
	sessions generations
	// resumable has master secrets by the hash of a session id or ticket.
	resumable generations

	// path is the followed file, of which offset bytes have been read.
	path   string
	file   fs.FileInfo
	offset int64
	line   []byte
}

// Add takes in the text of a key log, such as a pcapng file holds.
func (k *KeyLog) Add(text []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	rest, _ := k.scan(nil, text)
	k.addLine(rest)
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
	rest, _, found, err := k.read(file, nil)
	if err != nil {
		return unreadable(path, err)
	}
	if !k.addLine(rest) && !found {
		return fmt.Errorf("the key log %s holds no TLS secrets: it needs lines that begin CLIENT_RANDOM or CLIENT_TRAFFIC_SECRET_0, "+
			"which the client or broker writes as it connects (a certificate or private key will not do)", path)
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
		k.line = nil
	} else if info.Size() == k.offset {
		return nil
	}
	file, err := os.Open(k.path)
	if err != nil {
		return err
	}
	defer file.Close()
	var size int64
	k.line, size, _, err = k.read(io.NewSectionReader(file, k.offset, info.Size()-k.offset), k.line)
	k.offset += size
	return err
}

// read continues an unfinished line, and returns the next unfinished one.
func (k *KeyLog) read(r io.Reader, line []byte) (rest []byte, size int64, found bool, err error) {
	chunk := make([]byte, 16<<10)
	for err == nil {
		var n int
		var added bool
		n, err = r.Read(chunk)
		line, added = k.scan(line, chunk[:n])
		size = size + int64(n)
		found = found || added
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, size, found, err
}

// scan splits text into lines. Secrets are ASCII, so dropping zero bytes reads
// UTF-16 too, in either byte order and from any point of a growing file.
func (k *KeyLog) scan(line, text []byte) (rest []byte, found bool) {
	for _, b := range text {
		switch {
		case b == '\n' || b == '\r':
			found = k.addLine(line) || found
			line = line[:0]
		case b != 0 && len(line) < maxLine:
			line = append(line, b)
		}
	}
	return line, found
}

func (k *KeyLog) addLine(line []byte) bool {
	fields := strings.FieldsFunc(strings.ToUpper(string(line)), func(r rune) bool { return r <= ' ' || r > '~' || r == '"' })
	if len(fields) < 3 {
		return false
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

// Package keyring keeps data keys in a folder of their own, each wrapped by the
// master key, and seals records under them. Destroying a key erases all that
// was sealed under it, wherever copies remain.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/disk"
)

// ErrLost means that a key is gone, or cannot be unwrapped.
var ErrLost = errors.New("a key is lost")

const (
	masterFile = "master.key"
	keySuffix  = ".key"
	keySize    = 32
	idSize     = 8
)

// Sealer makes the cipher for a key. Only experiments use any but [AESGCM].
type Sealer func(secret []byte) (cipher.AEAD, error)

// AESGCM is AES-256-GCM with a random nonce for each record.
func AESGCM(secret []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Ring is the keys in one folder. It is safe for concurrent use.
type Ring struct {
	fs     vfs.FS
	dir    string
	sealer Sealer
	master cipher.AEAD

	mu   sync.RWMutex
	keys map[[idSize]byte]*Key
}

// Key is a data key. Its file is named {purpose}.{id}.key.
type Key struct {
	purpose string
	id      [idSize]byte
	secret  []byte
	aead    cipher.AEAD // nil if the master key cannot unwrap it
}

// Open reads the keys in dir. If there is no master key it makes one if create
// is set, and else returns [ErrLost].
func Open(files vfs.FS, dir string, sealer Sealer, create bool) (*Ring, error) {
	r := &Ring{fs: files, dir: dir, sealer: sealer, keys: map[[idSize]byte]*Key{}}
	path := files.PathJoin(dir, masterFile)
	secret, err := disk.Read(files, path)
	switch {
	case err == nil && len(secret) == keySize:
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case !create:
		return nil, fmt.Errorf("%w: there is no whole master key at %s", ErrLost, path)
	default:
		secret = random(keySize)
		if err := disk.Write(files, path, secret); err != nil {
			return nil, err
		}
	}
	if r.master, err = AESGCM(secret); err != nil {
		return nil, err
	}

	names, err := files.List(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if err := r.load(name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Ring) load(name string) error {
	purpose, id, _ := strings.Cut(strings.TrimSuffix(name, keySuffix), ".")
	raw, err := hex.DecodeString(id)
	if err != nil || len(raw) != idSize {
		return nil //nolint:nilerr // not a data key's file
	}
	wrapped, err := disk.Read(r.fs, r.fs.PathJoin(r.dir, name))
	if err != nil {
		return err
	}
	k := &Key{purpose: purpose, id: [idSize]byte(raw)}
	r.keys[k.id] = k
	if k.secret, err = r.master.Open(nil, nil, wrapped, []byte(name)); err != nil {
		return nil //nolint:nilerr // it counts as lost when a record needs it
	}
	k.aead, err = r.sealer(k.secret)
	return err
}

// Key returns the key for a purpose. If there is none it makes one, which is on
// disk by the time that it returns.
func (r *Ring) Key(purpose string) (*Key, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range r.keys {
		if k.purpose == purpose && k.aead != nil {
			return k, nil
		}
	}
	k := &Key{purpose: purpose, id: [idSize]byte(random(idSize)), secret: random(keySize)}
	var err error
	if k.aead, err = r.sealer(k.secret); err != nil {
		return nil, err
	}
	if err := disk.Write(r.fs, r.fs.PathJoin(r.dir, k.file()), r.master.Seal(nil, nil, k.secret, []byte(k.file()))); err != nil {
		return nil, err
	}
	r.keys[k.id] = k
	return k, nil
}

// Find returns the key with the given [Key.ID], or nil if it is lost.
func (r *Ring) Find(id string) *Key {
	raw, _ := hex.DecodeString(id)
	return r.find(raw)
}

func (r *Ring) find(id []byte) *Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(id) < idSize {
		return nil
	}
	if k := r.keys[[idSize]byte(id)]; k != nil && k.aead != nil {
		return k
	}
	return nil
}

// Destroy erases every key whose purpose is doomed.
func (r *Ring) Destroy(doomed func(purpose string) bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, k := range r.keys {
		if doomed(k.purpose) {
			if err := disk.Remove(r.fs, r.fs.PathJoin(r.dir, k.file())); err != nil {
				return err
			}
			clear(k.secret)
			delete(r.keys, id)
		}
	}
	return nil
}

// Unseal opens what [Key.Seal] made for the same name.
func (r *Ring) Unseal(name, sealed []byte) ([]byte, error) {
	k := r.find(sealed)
	if k == nil {
		return nil, fmt.Errorf("%w: the one that sealed %s", ErrLost, name)
	}
	plain, err := k.aead.Open(nil, nil, sealed[idSize:], name)
	if err != nil {
		return nil, fmt.Errorf("%w: %s does not open under the key that it names", ErrLost, name)
	}
	return plain, nil
}

// Seal appends the key's id and then plain, encrypted and bound to a record's name.
func (k *Key) Seal(dst, name, plain []byte) []byte {
	return k.aead.Seal(append(dst, k.id[:]...), nil, plain, name)
}

// ID names the key.
func (k *Key) ID() string { return hex.EncodeToString(k.id[:]) }

// Secret returns the key's bytes, for a key that seals nothing.
func (k *Key) Secret() []byte { return k.secret }

// Format prints the key's file, and never its bytes.
func (k *Key) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, k.file()) }

func (k *Key) file() string { return k.purpose + "." + k.ID() + keySuffix }

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

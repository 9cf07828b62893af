// Package keyring keeps data keys in a folder of their own, each wrapped by the
// master key, and seals records under them. Destroying a key erases all that
// was sealed under it, wherever copies remain.
//
// A key is on disk before anything is sealed under it, and a version of the master
// key cannot be retired while it wraps one. So no crash loses a key that is needed.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
)

// ErrLost means that a key is gone, or cannot be unwrapped.
var ErrLost = errors.New("a key is lost")

const (
	keySuffix = ".key"
	keySize   = 32
	idSize    = 8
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

// Options says where a ring is.
type Options struct {
	FS     vfs.FS
	Dir    string
	Sealer Sealer
	Vault  Vault // if nil, new master keys are kept in Dir
}

// Ring is the keys in one folder. It is safe for concurrent use.
type Ring struct {
	Options

	mu        sync.RWMutex   // guards the fields below, and makes the folder's writers take turns
	masters   map[int]master // by version
	current   int            // the version that wraps new keys
	highest   int            // version that has a file, which may be damaged
	keys      map[[idSize]byte]*Key
	byPurpose map[string]*Key // those that can be used
}

// Open reads a ring. If there is no master key it makes one if create is set,
// and else returns [ErrLost].
func Open(o Options, create bool) (*Ring, error) {
	r := &Ring{Options: o, masters: map[int]master{}, keys: map[[idSize]byte]*Key{}, byPurpose: map[string]*Key{}}
	names, err := o.FS.List(o.Dir)
	if err != nil {
		return nil, err
	}
	// The master keys come first, since they unwrap the others.
	for _, load := range []func(string) error{r.loadMaster, r.load} {
		for _, name := range names {
			// A process that holds the ring may destroy keys while another reads it.
			if err := load(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	switch {
	case r.current > 0:
	case create:
		_, err = r.newMaster()
	default:
		err = fmt.Errorf("%w: there is no whole master key in %s", ErrLost, o.Dir)
	}
	return r, err
}

func (r *Ring) path(name string) string { return r.FS.PathJoin(r.Dir, name) }

var dataKeyName = regexp.MustCompile(`^(.+)\.([0-9a-f]{16})\.key$`)

// IsDataKey reports whether a file's name is a data key's.
func IsDataKey(name string) bool { return dataKeyName.MatchString(name) }

// IsKey reports whether a file's name is a data key's or a master key's.
func IsKey(name string) bool { return IsDataKey(name) || masterName.MatchString(name) }

// Wrapped returns the files of the keys whose purpose has a prefix, by name.
func (r *Ring) Wrapped(prefix string) (map[string][]byte, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	files := map[string][]byte{}
	for purpose, k := range r.byPurpose {
		if strings.HasPrefix(purpose, prefix) {
			wrapped, err := disk.Read(r.FS, r.path(k.file()))
			if err != nil {
				return nil, err
			}
			files[k.file()] = wrapped
		}
	}
	return files, nil
}

// Secrets returns copies of the keys whose purpose has a prefix, by the rest of it.
func (r *Ring) Secrets(prefix string) map[string]Secret {
	r.mu.RLock()
	defer r.mu.RUnlock()
	secrets := map[string]Secret{}
	for purpose, k := range r.byPurpose {
		if rest, ok := strings.CutPrefix(purpose, prefix); ok {
			secrets[rest] = slices.Clone(k.secret)
		}
	}
	return secrets
}

// load reads a file if it is a data key's. The file's name is bound into its
// wrapping, so a key cannot be given another purpose by renaming it.
func (r *Ring) load(name string) error {
	match := dataKeyName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	raw, _ := hex.DecodeString(match[2])
	wrapped, err := disk.Read(r.FS, r.path(name))
	if err != nil {
		return err
	}
	k := &Key{purpose: match[1], id: [idSize]byte(raw)}
	r.keys[k.id] = k // if nothing unwraps it, it counts as lost when a record needs it
	for version, m := range r.masters {
		secret, err := m.aead.Open(nil, nil, wrapped, []byte(name))
		if err != nil {
			continue
		}
		k.secret = secret
		k.master = version
		r.byPurpose[k.purpose] = k
		k.aead, err = r.Sealer(secret)
		return err
	}
	return nil
}

// Key returns the key for a purpose. If there is none it makes one, which is on
// disk by the time that it returns.
func (r *Ring) Key(purpose string) (k *Key, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if existing := r.byPurpose[purpose]; existing != nil {
		return existing, nil
	}
	k = &Key{purpose: purpose, id: [idSize]byte(random(idSize)), secret: random(keySize)}
	if k.aead, err = r.Sealer(k.secret); err != nil {
		return nil, err
	}
	if err := r.wrap(k); err != nil {
		return nil, err
	}
	r.keys[k.id] = k
	r.byPurpose[purpose] = k
	return k, nil
}

// Existing is [Ring.Key], but returns nil where that would make a key.
func (r *Ring) Existing(purpose string) *Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byPurpose[purpose]
}

// wrap writes a key's file under the current master key. The caller holds mu.
func (r *Ring) wrap(k *Key) error {
	wrapped := r.masters[r.current].aead.Seal(nil, nil, k.secret, []byte(k.file()))
	if err := disk.Write(r.FS, r.path(k.file()), wrapped); err != nil {
		return err
	}
	k.master = r.current
	return nil
}

// Format keeps the keys out of logs.
func (r *Ring) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "the keys in ", r.Dir) }

// Find returns the key with the given [Key.ID], or nil if it is lost.
func (r *Ring) Find(id string) *Key {
	raw, _ := hex.DecodeString(id)
	return r.SealerOf(raw)
}

// SealerOf returns the key that sealed a record, or nil if it is lost.
func (r *Ring) SealerOf(sealed []byte) *Key {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(sealed) < idSize {
		return nil
	}
	if k := r.keys[[idSize]byte(sealed)]; k != nil && k.aead != nil {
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
			if err := disk.Remove(r.FS, r.path(k.file())); err != nil {
				return err
			}
			clear(k.secret)
			delete(r.keys, id)
			delete(r.byPurpose, k.purpose)
		}
	}
	return nil
}

// Unseal opens what [Key.Seal] made for the same name.
func (r *Ring) Unseal(name, sealed []byte) ([]byte, error) {
	k := r.SealerOf(sealed)
	if k == nil {
		return nil, fmt.Errorf("%w: the one that sealed %s", ErrLost, name)
	}
	plain, err := k.aead.Open(nil, nil, sealed[idSize:], name)
	if err != nil {
		return nil, fmt.Errorf("%w: %s does not open under the key that it names", ErrLost, name)
	}
	return plain, nil
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

package keyring

import (
	"crypto/cipher"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
)

// Why a version of the master key cannot be retired.
var (
	ErrInUse     = errors.New("it is in use")
	ErrNoVersion = errors.New("the master key has no such version")
)

// Vault keeps the master key from ever lying on disk in the clear. It is asked
// only when a ring is opened, and when the master key is rotated or refreshed.
type Vault interface {
	Encrypt(secret []byte) (string, error)
	Decrypt(ciphertext string) ([]byte, error)
	Rotate() error
}

const vaultPrefix = "vault:"

// InFile is where a version is kept if Vault does not encrypt it.
const InFile = "file"

// master is one version of the master key.
type master struct {
	aead    cipher.AEAD
	secret  Secret
	transit int // the version of Vault's key that encrypts its file, or 0
}

func (m master) keptIn() string {
	if m.transit == 0 {
		return InFile
	}
	return fmt.Sprint("vault v", m.transit)
}

var masterName = regexp.MustCompile(`^master(?:\.(\d{1,9}))?\.key$`)

func masterFile(version int) string {
	if version == 1 {
		return "master.key"
	}
	return fmt.Sprintf("master.%d.key", version)
}

// loadMaster passes over a file that is cut short. Trouble with Vault is never
// taken for a lost key, or recovery would replace one that still exists.
func (r *Ring) loadMaster(name string) error {
	match := masterName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	version, _ := strconv.Atoi(match[1])
	version = max(version, 1)
	r.highest = max(r.highest, version)
	secret, err := disk.Read(r.FS, r.path(name))
	text := string(secret)
	switch {
	case err != nil:
		return err
	case len(secret) == keySize:
		return r.addMaster(version, secret, "")
	case !strings.HasPrefix(text, vaultPrefix):
		return nil
	case r.Vault == nil:
		return fmt.Errorf("%s is encrypted by Vault; add keys.vault to the configuration", r.path(name))
	}
	if secret, err = r.Vault.Decrypt(strings.TrimSpace(text)); err != nil {
		return err
	}
	return r.addMaster(version, secret, text)
}

func (r *Ring) addMaster(version int, secret []byte, ciphertext string) error {
	aead, err := AESGCM(secret)
	r.masters[version] = master{aead: aead, secret: secret, transit: transitVersion(ciphertext)}
	r.current = max(r.current, version)
	r.highest = max(r.highest, version)
	return err
}

// Rotate makes a new version of the master key, which wraps all new data keys.
// [Ring.Rewrap] brings the others over.
func (r *Ring) Rotate() (version int, err error) {
	if r.Vault != nil {
		if err := r.Vault.Rotate(); err != nil {
			return 0, err
		}
	}
	return r.newMaster()
}

func (r *Ring) newMaster() (version int, err error) {
	secret := random(keySize)
	stored := secret
	var ciphertext string
	if r.Vault != nil { // before the lock, so that a slow Vault holds nothing up
		if ciphertext, err = r.Vault.Encrypt(secret); err != nil {
			return 0, err
		}
		stored = []byte(ciphertext + "\n")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	version = r.highest + 1
	if err := disk.Write(r.FS, r.path(masterFile(version)), stored); err != nil {
		return 0, err
	}
	return version, r.addMaster(version, secret, ciphertext)
}

// Rewrap wraps every data key under the current master key, one at a time, and
// returns how many that changed. What they seal is not touched.
func (r *Ring) Rewrap() (n int, err error) {
	for {
		found, err := r.rewrapOne()
		if !found || err != nil {
			return n, err
		}
		n++
	}
}

// rewrapOne takes the lock for one key only, so that commits go on in between.
func (r *Ring) rewrapOne() (found bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range r.keys {
		if k.aead != nil && k.master != r.current {
			return true, r.wrap(k)
		}
	}
	return false, nil
}

// Retire destroys a version of the master key that no longer wraps anything.
func (r *Ring) Retire(version int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch _, known := r.masters[version]; {
	case !known:
		return fmt.Errorf("version %d: %w", version, ErrNoVersion)
	case version == r.current:
		return fmt.Errorf("version %d cannot be retired: %w as the current one; rotate first", version, ErrInUse)
	case r.wrappedBy(version) > 0:
		return fmt.Errorf("version %d cannot be retired: %w for data keys that have yet to be rewrapped; try again shortly", version, ErrInUse)
	}
	if err := disk.Remove(r.FS, r.path(masterFile(version))); err != nil {
		return err
	}
	delete(r.masters, version)
	return nil
}

// Version describes one version of the master key.
type Version struct {
	Number   int    `json:"version"`
	Current  bool   `json:"current"`
	KeptIn   string `json:"kept_in" doc:"file, or vault and the version of the transit key"`
	DataKeys int    `json:"data_keys" doc:"How many it wraps"`
}

// Versions describes the master key, oldest version first.
func (r *Ring) Versions() (versions []Version) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, n := range slices.Sorted(maps.Keys(r.masters)) {
		versions = append(versions, Version{n, n == r.current, r.masters[n].keptIn(), r.wrappedBy(n)})
	}
	return versions
}

func (r *Ring) wrappedBy(version int) (n int) {
	for _, k := range r.keys {
		if k.master == version {
			n++
		}
	}
	return n
}

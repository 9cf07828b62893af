package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Options says where a store is.
type Options struct {
	Dir     string
	KeysDir string         // if empty, a folder for this store under the user's own
	FS      vfs.FS         // if nil, the real one
	Sealer  keyring.Sealer // if nil, AES-GCM
	Vault   keyring.Vault  // if nil, the master key is a file
	// ConfigFile is where these come from, if from a file. Advice names it, and a mark lies beside it.
	ConfigFile string
	// DiscardHistory lets [OpenDamaged] start again from the ledger head if a file is past reading.
	DiscardHistory bool
}

func (o Options) files() vfs.FS { return cmp.Or[vfs.FS](o.FS, vfs.Default) }

// keysHome returns the folder that holds the default key folders.
func keysHome() (string, error) {
	home, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("%w; set keys.dir in the configuration", err)
	}
	return filepath.Join(home, "noisefloor", "keys"), nil
}

func (o Options) ring(id string) (keyring.Options, error) {
	ring := keyring.Options{FS: o.files(), Dir: o.KeysDir, Sealer: o.Sealer, Vault: o.Vault}
	if ring.Sealer == nil {
		ring.Sealer = keyring.AESGCM
	}
	if ring.Dir == "" {
		home, err := keysHome()
		if err != nil {
			return ring, err
		}
		ring.Dir = filepath.Join(home, id)
	}
	return ring, nil
}

// Peek reads the keys of a store that another process holds, and returns the
// secret behind its tokens. The ring must not be changed.
func Peek(o Options) (*keyring.Ring, keyring.Secret, error) {
	id, _, err := o.findID()
	if err != nil {
		return nil, nil, err
	}
	where, err := o.ring(id)
	if err != nil {
		return nil, nil, err
	}
	ring, err := keyring.Open(where, false)
	if err != nil {
		return nil, nil, err
	}
	if key := ring.Existing(tokensPurpose); key != nil {
		return ring, key.Secret(), nil
	}
	return nil, nil, fmt.Errorf("%w: the one for tokens, in %s", keyring.ErrLost, where.Dir)
}

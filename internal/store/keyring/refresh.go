package keyring

import (
	"bytes"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
)

// transitVersion reads Vault's ciphertext, which is vault:v{version of the transit key}:{data}.
// It returns 0 for any other text.
func transitVersion(ciphertext string) int {
	rest, _ := strings.CutPrefix(ciphertext, vaultPrefix+"v")
	digits, _, _ := strings.Cut(rest, ":")
	version, _ := strconv.Atoi(digits)
	return version
}

// Refresh brings every version of the master key that Vault encrypts under the
// newest version of the transit key, and returns how many that changed. The master
// keys stay the same, so data keys and backups are not affected.
//
// It encrypts them anew, where Vault's own rewrap would need one more right, and
// would fail once min_decryption_version had passed the old ciphertext.
func (r *Ring) Refresh() (n int, err error) {
	if r.Vault == nil {
		return 0, nil
	}
	// This finds the newest version with no right to read the transit key, and without sending a master key.
	probe, err := r.Vault.Encrypt([]byte("version"))
	if err != nil {
		return 0, err
	}
	r.mu.RLock()
	masters := maps.Clone(r.masters)
	r.mu.RUnlock()
	for version, m := range masters {
		if m.transit == 0 || m.transit >= transitVersion(probe) {
			continue
		}
		if err := r.refresh(version, m.secret); err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func (r *Ring) refresh(version int, secret Secret) error {
	ciphertext, err := r.Vault.Encrypt(secret)
	if err != nil {
		return err
	}
	// The file is the only copy, so what replaces it must be known to open.
	opened, err := r.Vault.Decrypt(ciphertext)
	if err != nil {
		return err
	}
	if !bytes.Equal(opened, secret) {
		return fmt.Errorf("version %d of the master key came back changed from Vault, so its file is left as it was", version)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	m, exists := r.masters[version]
	if !exists || m.transit >= transitVersion(ciphertext) { // it was retired or refreshed meanwhile
		return nil
	}
	if err := disk.Write(r.FS, r.path(masterFile(version)), []byte(ciphertext+"\n")); err != nil {
		return err
	}
	return r.addMaster(version, secret, ciphertext)
}

package store

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/disk"
	"github.com/noisefloor-dp/noisefloor/internal/keyring"
)

// Options says where a store is.
type Options struct {
	Dir     string
	KeysDir string         // if empty, a folder for this store under the user's own
	FS      vfs.FS         // if nil, the real one
	Sealer  keyring.Sealer // if nil, AES-GCM
	Vault   keyring.Vault  // if nil, the master key is a file
	// DiscardHistory lets [OpenDamaged] start again from the ledger head if a file is past reading.
	DiscardHistory bool
}

func (o Options) ring(id string) (keyring.Options, error) {
	ring := keyring.Options{FS: cmp.Or[vfs.FS](o.FS, vfs.Default), Dir: o.KeysDir, Sealer: o.Sealer, Vault: o.Vault}
	if ring.Sealer == nil {
		ring.Sealer = keyring.AESGCM
	}
	if ring.Dir == "" {
		home, err := os.UserConfigDir()
		if err != nil {
			return ring, fmt.Errorf("%w; set keys.dir in the configuration", err)
		}
		ring.Dir = ring.FS.PathJoin(home, "noisefloor", "keys", id)
	}
	return ring, nil
}

// Peek reads the keys of a store that another process holds, and returns the
// secret behind its tokens. The ring must not be changed.
func Peek(o Options) (*keyring.Ring, keyring.Secret, error) {
	files := cmp.Or[vfs.FS](o.FS, vfs.Default)
	id, readErr := disk.Read(files, files.PathJoin(o.Dir, idFile))
	where, err := o.ring(string(bytes.TrimSpace(id)))
	if err := cmp.Or(readErr, err); err != nil {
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

// Package disk reads and writes small files that must survive a crash and that
// only their owner may read.
//
// A file is replaced by syncing a temporary one, renaming it and syncing its folder,
// so a crash leaves the old file or the new one, and never a part of either.
package disk

import (
	"errors"
	"io"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Read returns all of a file.
func Read(fs vfs.FS, path string) ([]byte, error) {
	f, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// Write replaces a file, whole or not at all.
func Write(fs vfs.FS, path string, data []byte) error {
	f, err := Replace(fs, path, data)
	if err != nil {
		return err
	}
	return f.Close()
}

// Replace is [Write], but leaves the file open to be appended to.
func Replace(fs vfs.FS, path string, data []byte) (vfs.File, error) {
	// One name for every unfinished file of a kind, so that the next write clears
	// away any key that a crash left there. Writers of one kind must take turns.
	temporary := fs.PathJoin(fs.PathDir(path), "writing"+filepath.Ext(path)+".tmp")
	f, err := fs.Create(temporary, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	err = inTurn(
		func() error { return ownerOnly(f) },
		func() error { return Append(f, data) },
		func() error { return fs.Rename(temporary, path) },
		func() error { return SyncDir(fs, fs.PathDir(path)) },
	)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Append writes to the end of a file and syncs it.
func Append(f vfs.File, data []byte) error {
	if _, err := f.Write(append([]byte(nil), data...)); err != nil { // a vfs.File may scribble on its argument
		return err
	}
	return f.Sync()
}

// Copy writes a new file, and syncs it but not its folder.
func Copy(fs vfs.FS, path string, r io.Reader) error {
	f, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	return errors.Join(err, ownerOnly(f), f.Sync(), f.Close())
}

// Remove deletes a file for good.
func Remove(fs vfs.FS, path string) error {
	if err := fs.Remove(path); err != nil {
		return err
	}
	return SyncDir(fs, fs.PathDir(path))
}

// MakeDir makes a folder and any that it is in.
func MakeDir(fs vfs.FS, dir string) error {
	parent := fs.PathDir(dir)
	if _, err := fs.Stat(dir); err == nil || parent == dir {
		return nil
	}
	return inTurn(
		func() error { return MakeDir(fs, parent) },
		func() error { return fs.MkdirAll(dir, 0o700) },
		func() error { return SyncDir(fs, parent) },
	)
}

// Lock takes a lock file, which is held until it is closed or the process ends.
func Lock(fs vfs.FS, path string) (io.Closer, error) {
	if _, err := fs.Stat(path); err != nil {
		f, err := fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(ownerOnly(f), f.Close()); err != nil {
			return nil, err
		}
	}
	return fs.Lock(path)
}

func ownerOnly(f vfs.File) error {
	if f.Fd() == vfs.InvalidFd { // in memory
		return nil
	}
	return syscall.Fchmod(int(f.Fd()), 0o600)
}

// SyncDir makes the names in a folder survive a crash.
func SyncDir(fs vfs.FS, dir string) error {
	d, err := fs.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

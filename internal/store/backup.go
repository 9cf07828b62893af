package store

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// A backup is a gzipped tar of store.id, pebble/ and keys/.
const (
	pebbleDir   = "pebble"
	keysInTar   = "keys"
	copyPrefix  = "copying-"
	restoreName = "restoring"
)

// Copy is the store at one commit. It must be closed.
type Copy struct {
	store *Store
	dir   string
	keys  map[string][]byte
}

// Copy notes the store as it is, with the data keys whose purpose has a prefix.
// Those stay wrapped: a backup never holds a master key.
func (s *Store) Copy(keyPrefix string) (c *Copy, err error) {
	c = &Copy{store: s, dir: s.fs.PathJoin(s.dir, copyPrefix+rand.Text()[:8])}
	broken := s.Between(func() {
		err = s.guard.run(func() error { return s.db.Checkpoint(c.dir, pebble.WithFlushedWAL()) })
	})
	err = cmp.Or(broken, err)
	if err == nil {
		c.keys, err = s.ring.Wrapped(keyPrefix)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close frees the disk that the copy holds.
func (c *Copy) Close() error { return c.store.fs.RemoveAll(c.dir) }

// removeCopies clears away what a crash during a backup left.
func (s *Store) removeCopies() error {
	names, err := s.fs.List(s.dir)
	for _, name := range names {
		if strings.HasPrefix(name, copyPrefix) {
			err = errors.Join(err, s.fs.RemoveAll(s.fs.PathJoin(s.dir, name)))
		}
	}
	return err
}

// Write writes the copy as a backup.
func (c *Copy) Write(w io.Writer) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.NoCompression) // sealed bytes do not shrink, but this checks them
	out := tar.NewWriter(zipped)
	files := c.store.fs
	add := func(name string, size int64, r io.Reader) error {
		if err := out.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
			return err
		}
		_, err := io.CopyN(out, r, size)
		return err
	}
	addFile := func(name, from string) error {
		f, err := files.Open(from)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		return add(name, info.Size(), f)
	}
	names, err := files.List(c.dir)
	err = cmp.Or(err, addFile(idFile, files.PathJoin(c.store.dir, idFile)))
	for i := 0; err == nil && i < len(names); i++ {
		err = addFile(path.Join(pebbleDir, names[i]), files.PathJoin(c.dir, names[i]))
	}
	for name, wrapped := range c.keys {
		err = cmp.Or(err, add(path.Join(keysInTar, name), int64(len(wrapped)), strings.NewReader(string(wrapped))))
	}
	if err != nil {
		return err // with no ending, nobody can take it for whole
	}
	return cmp.Or(out.Close(), zipped.Close())
}

// Restore puts a backup in place of the store's records, which it moves aside to
// the folder that it returns. It changes nothing unless the backup is whole, and
// the key folder has this store's ledger head. The store then needs recovery.
func Restore(o Options, backup io.Reader) (aside string, err error) {
	s := &Store{fs: o.files(), dir: o.Dir}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.lock(s.dir); err != nil {
		return "", err
	}
	in := func(names ...string) string { return s.fs.PathJoin(append([]string{s.dir}, names...)...) }
	defer func() { err = errors.Join(err, s.fs.RemoveAll(in(restoreName))) }()
	if err := cmp.Or(s.fs.RemoveAll(in(restoreName)), unpack(s.fs, in(restoreName), backup)); err != nil {
		return "", fmt.Errorf("this is not a whole backup, so nothing was changed: %w", err)
	}
	id, err := disk.Read(s.fs, in(restoreName, idFile))
	if err != nil {
		return "", errors.New("this is not a backup of noisefloor's, so nothing was changed")
	}
	if err := s.restoreKeys(o, strings.TrimSpace(string(id)), in(restoreName, keysInTar)); err != nil {
		return "", err
	}
	if _, err := s.fs.Stat(in(pebbleDir)); err == nil {
		aside = in(pebbleDir + ".replaced-" + rand.Text()[:6])
		if err := s.fs.Rename(in(pebbleDir), aside); err != nil {
			return "", err
		}
	}
	renameErr := s.fs.Rename(in(restoreName, pebbleDir), in(pebbleDir))
	idErr := disk.Write(s.fs, in(idFile), id)
	return aside, cmp.Or(renameErr, idErr)
}

// restoreKeys brings back the backup's data keys that have been destroyed since.
func (s *Store) restoreKeys(o Options, id, from string) error {
	where, err := o.ring(id)
	if err != nil {
		return err
	}
	head, err := readHead(s.fs, where.Dir)
	if err != nil {
		return err
	}
	if head.Store != id || head.damaged {
		return fmt.Errorf("%s does not have this store's ledger head, which alone knows what was spent after the backup; put that key folder back, or correct keys.dir. Nothing was changed", where.Dir)
	}
	// A service whose data folder was deleted under it holds only this lock.
	if err := s.lock(where.Dir); err != nil {
		return err
	}
	if _, err := keyring.Open(where, false); err != nil {
		return err
	}
	present, presentErr := s.fs.List(where.Dir)
	names, err := s.fs.List(from)
	if err := errors.Join(presentErr, err); err != nil {
		return err
	}
	for _, name := range names {
		if slices.Contains(present, name) || !keyring.IsDataKey(name) {
			continue
		}
		wrapped, err := disk.Read(s.fs, s.fs.PathJoin(from, name))
		if err != nil {
			return err
		}
		if err := disk.Write(s.fs, s.fs.PathJoin(where.Dir, name), wrapped); err != nil {
			return err
		}
	}
	return nil
}

// unpack writes a backup's files into dir. It takes only the names that a backup
// can have, so none can lead out of dir.
func unpack(files vfs.FS, dir string, backup io.Reader) error {
	zipped, zipErr := gzip.NewReader(backup)
	pebbleErr := disk.MakeDir(files, files.PathJoin(dir, pebbleDir))
	keysErr := disk.MakeDir(files, files.PathJoin(dir, keysInTar))
	if err := cmp.Or(zipErr, pebbleErr, keysErr); err != nil {
		return err
	}
	in := tar.NewReader(zipped)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, zipped) // the checksum comes last
			return cmp.Or(err, disk.SyncDir(files, files.PathJoin(dir, pebbleDir)))
		}
		if err != nil {
			return err
		}
		folder, name := path.Split(header.Name)
		known := header.Name == idFile || folder == pebbleDir+"/" || folder == keysInTar+"/"
		if !known || name == "" || name == ".." {
			return errors.New("it holds a file that no backup has")
		}
		if err := disk.Copy(files, files.PathJoin(dir, folder, name), in); err != nil {
			return err
		}
	}
}

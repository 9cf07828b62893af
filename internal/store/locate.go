package store

import (
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
)

// The default key folder is named after the store's id, and the id lies in the data
// folder. Were that all, deleting the data would hide the ledger head too, and give
// the whole budget back. So two records outside the data folder lead to the id:
//
//   - The key folder lists the paths at which its store has been opened. That
//     outlasts the deletion of the whole project.
//   - A mark beside the configuration holds the id. That moves with the project.
//
// Neither is needed, or written, if keys.dir is set.
const (
	pathsFile  = "data_dir.paths"
	markPrefix = ".noisefloor-store."
)

// Exists reports whether there is a store, or has been one whose ledger still counts.
func Exists(o Options) bool {
	if o.exists(o.Dir, pebbleDir) {
		return true
	}
	id, _, err := o.findID()
	return id != "" || err != nil // opening it says what is wrong
}

// findID returns the id of the store that belongs in the data folder, or "" if there
// has been none. It also reports whether the folder itself says so.
func (o Options) findID() (id string, inFolder bool, err error) {
	id, err = o.readText(o.Dir, idFile)
	if id != "" || err != nil {
		return id, true, err
	}
	if o.KeysDir != "" {
		head, err := readHead(o.files(), o.KeysDir)
		return head.Store, false, err
	}
	id, err = o.markedID()
	if id != "" || err != nil {
		return id, false, err
	}
	ids, err := o.idsOpenedHere()
	if len(ids) == 0 {
		return "", false, err
	}
	return ids[0], false, err
}

// markedID returns the id in the project's mark. A mark that was only copied
// here, from another machine or from a project that is still whole, gives "".
func (o Options) markedID() (string, error) {
	if o.mark() == "" {
		return "", nil
	}
	id, err := o.readText(o.mark())
	if id == "" || err != nil {
		return "", err
	}
	ring, err := o.ring(id)
	if err != nil || !o.exists(ring.Dir, headFile) {
		return "", err
	}
	paths, err := o.readPaths(ring.Dir)
	if err != nil || slices.ContainsFunc(paths, func(path string) bool { return o.holds(path, id) }) {
		return "", err
	}
	return id, nil
}

// idsOpenedHere returns the stores whose key folders list a path of the data folder.
func (o Options) idsOpenedHere() ([]string, error) {
	home, err := keysHome()
	if err != nil {
		return nil, err
	}
	all, err := o.files().List(home)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	here := o.paths()
	var ids []string
	for _, id := range all {
		paths, err := o.readPaths(filepath.Join(home, id))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(here, path) }) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// remember records that the data folder holds a store, which is open.
func (o Options) remember(id, keysDir string) error {
	if o.KeysDir != "" {
		return nil
	}
	before, err := o.readPaths(keysDir)
	if err != nil {
		return err
	}
	// A path that the store has moved from is free for another. One that has a copy is not.
	paths := o.paths()
	for _, path := range before {
		if o.holds(path, id) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	if !slices.Equal(paths, before) {
		if err := o.writePaths(keysDir, paths); err != nil {
			return err
		}
		if err := o.forgetPaths(id); err != nil {
			return err
		}
	}
	if mark := o.mark(); mark != "" {
		if marked, _ := o.readText(mark); marked != id {
			// The configuration's folder may be read-only, and the paths still guard the store.
			_ = disk.Write(o.files(), mark, []byte(id+"\n"))
		}
	}
	return nil
}

// forgetPaths takes the data folder off the list of every store but one.
func (o Options) forgetPaths(except string) error {
	ids, err := o.idsOpenedHere()
	if err != nil {
		return err
	}
	here := o.paths()
	for _, id := range ids {
		if id == except {
			continue
		}
		ring, err := o.ring(id)
		if err != nil {
			return err
		}
		paths, err := o.readPaths(ring.Dir)
		if err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(here, path) })
		if err := o.writePaths(ring.Dir, paths); err != nil {
			return err
		}
	}
	return nil
}

// paths returns the data folder's absolute paths: as it was written, with the links that
// lead to it followed, and with its own followed too. Any of those links can be what is deleted.
func (o Options) paths() []string {
	written, err := filepath.Abs(o.Dir)
	if err != nil { // there is no working folder, so the store cannot be opened either
		return nil
	}
	inRealParent := filepath.Join(followLinks(filepath.Dir(written)), filepath.Base(written))
	return []string{written, inRealParent, followLinks(written)}
}

// followLinks follows the links in as much of an absolute path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(followLinks(parent), filepath.Base(path))
}

// mark returns the path of the project's mark, or "" if the data folder lies
// outside the configuration's, and so does not move with it.
func (o Options) mark() string {
	project := filepath.Dir(o.ConfigFile)
	inside, err := filepath.Rel(project, o.Dir)
	if o.ConfigFile == "" || err != nil || !filepath.IsLocal(inside) {
		return ""
	}
	return filepath.Join(project, markPrefix+url.PathEscape(inside))
}

// holds reports whether a folder is the data folder of a store.
func (o Options) holds(dir, id string) bool {
	found, _ := o.readText(dir, idFile) // one that cannot be read holds none
	return found == id
}

func (o Options) readPaths(keysDir string) ([]string, error) {
	text, err := o.readText(keysDir, pathsFile)
	if text == "" {
		return nil, err
	}
	return strings.Split(text, "\n"), err
}

func (o Options) writePaths(keysDir string, paths []string) error {
	return disk.Write(o.files(), filepath.Join(keysDir, pathsFile), []byte(strings.Join(paths, "\n")+"\n"))
}

// readText returns a small file without its last line breaks, or "" if there is none.
func (o Options) readText(path ...string) (string, error) {
	data, err := disk.Read(o.files(), filepath.Join(path...))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	return strings.TrimRight(string(data), "\r\n"), err
}

func (o Options) exists(path ...string) bool {
	_, err := o.files().Stat(filepath.Join(path...))
	return err == nil
}

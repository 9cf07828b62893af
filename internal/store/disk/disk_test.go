package disk_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestEachChangeSurvivesACrashOnceItHasReturned(t *testing.T) {
	files := vfs.NewCrashableMem()
	afterCrash := func() vfs.FS { return files.CrashClone(vfs.CrashCloneCfg{}) } // it keeps only what was synced
	const path = "/keys/shop/a.key"

	Check(t, disk.MakeDir(files, "/keys/shop"))
	Check(t, disk.Write(files, path, []byte("one")))
	Equal(t, "after a write", string(Must(disk.Read(afterCrash(), path))), "one")

	f := Must(disk.Replace(files, path, []byte("two")))
	Check(t, disk.Append(f, []byte(" three")))
	Equal(t, "after an append", string(Must(disk.Read(afterCrash(), path))), "two three")
	Check(t, f.Close())

	Check(t, disk.Remove(files, path))
	Empty(t, "after a removal", Must(afterCrash().List("/keys/shop")))
}

func TestOnlyTheOwnerMayRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	Check(t, disk.MakeDir(vfs.Default, dir))
	Equal(t, "the folder", Must(os.Stat(dir)).Mode().Perm(), fs.FileMode(0o700))

	Check(t, disk.Write(vfs.Default, filepath.Join(dir, "written"), nil))
	Check(t, disk.Copy(vfs.Default, filepath.Join(dir, "copied"), strings.NewReader("")))
	Check(t, Must(disk.Lock(vfs.Default, filepath.Join(dir, "lock"))).Close())
	for _, name := range []string{"written", "copied", "lock"} {
		Equal(t, name, Must(os.Stat(filepath.Join(dir, name))).Mode().Perm(), fs.FileMode(0o600))
	}
}

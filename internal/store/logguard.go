package store

import (
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// If Pebble cannot finish one log or start the next, it panics and then unlocks a
// mutex that it does not hold, which no recover survives. So it is never told of
// such a failure. The guard stops it first, as it does for a failed commit.

// stopOn is [guard.Fatalf] for an error, if there is one.
func (g guard) stopOn(err error) error {
	if err != nil {
		g.Fatalf("%w", err)
	}
	return nil
}

func (g guard) logCreated(info pebble.WALCreateInfo) { _ = g.stopOn(info.Err) }

// guardedLogs is a file system on which a write to one of Pebble's logs never returns an error.
type guardedLogs struct {
	vfs.FS
	guard guard
}

func (l guardedLogs) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := l.FS.Create(name, category)
	return l.wrap(name, f, err)
}

func (l guardedLogs) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := l.FS.ReuseForWrite(old, name, category)
	return l.wrap(name, f, err)
}

func (l guardedLogs) wrap(name string, f vfs.File, err error) (vfs.File, error) {
	if err != nil || !strings.HasSuffix(name, ".log") {
		return f, err
	}
	return guardedLog{f, l.guard}, nil
}

type guardedLog struct {
	vfs.File
	guard guard
}

func (f guardedLog) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	return n, f.guard.stopOn(err)
}

func (f guardedLog) Sync() error     { return f.guard.stopOn(f.File.Sync()) }
func (f guardedLog) SyncData() error { return f.guard.stopOn(f.File.SyncData()) }
func (f guardedLog) Close() error    { return f.guard.stopOn(f.File.Close()) }

func (f guardedLog) SyncTo(length int64) (fullSync bool, err error) {
	fullSync, err = f.File.SyncTo(length)
	return fullSync, f.guard.stopOn(err)
}

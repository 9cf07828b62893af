// Package file appends releases to a JSON Lines file, one line for each row.
package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// Sink writes to one file. It opens the file for each write, so the file can
// be rotated by renaming it.
type Sink struct{ path string }

// New returns a sink that appends to the file at path, and makes it if need be.
func New(path string) *Sink { return &Sink{path} }

// Write returns once the rows are on disk. They are the release itself, with no
// serving noise, so a row that is delivered twice is the same both times.
func (s *Sink) Write(_ context.Context, releases []sink.Release) (err error) {
	f, err := os.OpenFile(s.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()

	var lines bytes.Buffer
	if endsMidLine(f) { // a crash cut a write short; keep the next row apart from it
		lines.WriteByte('\n')
	}
	encoder := json.NewEncoder(&lines)
	for _, r := range releases {
		for _, row := range r.Rows() {
			if err := encoder.Encode(row); err != nil {
				return err
			}
		}
	}
	if _, err := f.Write(lines.Bytes()); err != nil {
		return err
	}
	return f.Sync()
}

// endsMidLine reports whether the file's last line lacks its line feed.
func endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/noisefloor-dp/noisefloor/internal/store/disk"
)

const headFile = "ledger.head"

func inHead(key string) bool { return strings.HasPrefix(key, HeadPrefix) }

// head is the ledger's witness. Its file has a line for each commit, with the
// records that the commit changed; the first line has them all.
type head struct {
	fs   vfs.FS
	path string
	headLine
	changedAt map[string]uint64 // the commit of each record's line, as read
	damaged   bool

	file            vfs.File
	size, firstSize int
}

type headLine struct {
	Store   string                     `json:"store,omitempty"`
	Commits uint64                     `json:"commits"`
	Records map[string]json.RawMessage `json:"records,omitempty"`
}

func (l headLine) encode() ([]byte, error) {
	text, err := json.Marshal(l)
	return fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(text), text), err
}

// readHead reads the head. If there is none, its Store is empty.
func readHead(files vfs.FS, dir string) (*head, error) {
	h := &head{fs: files, path: files.PathJoin(dir, headFile), changedAt: map[string]uint64{}}
	h.Records = map[string]json.RawMessage{}
	data, err := disk.Read(files, h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	torn := false
	for text := range bytes.Lines(data) {
		sum, body, _ := bytes.Cut(bytes.TrimSuffix(text, []byte("\n")), []byte(" "))
		var line headLine
		// A crash can tear the last line, whose commit was then never published.
		h.damaged = h.damaged || torn
		if torn = string(sum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(body)) || json.Unmarshal(body, &line) != nil; torn {
			continue
		}
		h.Store, h.Commits = h.Store+line.Store, line.Commits
		for key, value := range line.Records {
			h.Records[key], h.changedAt[key] = value, line.Commits
		}
	}
	h.damaged = h.damaged || h.Store == ""
	return h, err
}

// advance records a commit.
func (h *head) advance(commits uint64, changed map[string]json.RawMessage) error {
	h.Commits = commits
	maps.Copy(h.Records, changed)
	if h.file == nil || h.size > 4*h.firstSize+1<<20 {
		return h.rewrite()
	}
	line, err := headLine{Commits: commits, Records: changed}.encode()
	if err != nil {
		return err
	}
	h.size += len(line)
	return disk.Append(h.file, line)
}

func (h *head) rewrite() error {
	line, err := h.encode()
	if err := errors.Join(err, h.close()); err != nil {
		return err
	}
	h.file, err = disk.Replace(h.fs, h.path, line)
	h.size, h.firstSize = len(line), len(line)
	return err
}

func (h *head) close() error {
	file := h.file
	if h.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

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

// head is a second copy of the ledger, kept with the keys, by which a store that
// has gone back in time is found out. Its file has a line for each commit, with the
// records that the commit changed; the first line has them all.
type head struct {
	fs   vfs.FS
	path string
	headLine
	changedAt map[string]uint64 // the commit of each record's line, as read
	damaged   bool

	file            vfs.File // open for appending; nil until the first rewrite
	size, firstSize int      // of the file, and of its first line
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

// decodeLine reads what encode wrote, and reports whether the line is whole.
func decodeLine(text []byte) (line headLine, whole bool) {
	sum, body, _ := bytes.Cut(bytes.TrimSuffix(text, []byte("\n")), []byte(" "))
	if string(sum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(body)) {
		return line, false
	}
	err := json.Unmarshal(body, &line)
	return line, err == nil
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
		// A crash can tear the last line, whose commit was then never published.
		// A torn line that another follows is damage.
		h.damaged = h.damaged || torn
		line, whole := decodeLine(text)
		torn = !whole
		if torn {
			continue
		}
		h.Store += line.Store // only the first line has it
		h.Commits = line.Commits
		for key, value := range line.Records {
			h.Records[key] = value
			h.changedAt[key] = line.Commits
		}
	}
	h.damaged = h.damaged || h.Store == ""
	return h, err
}

// advance records a commit, and returns once that is on disk.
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

// rewrite replaces the file with one line that has every record.
func (h *head) rewrite() error {
	line, err := h.encode()
	if err := errors.Join(err, h.close()); err != nil {
		return err
	}
	h.file, err = disk.Replace(h.fs, h.path, line)
	h.size = len(line)
	h.firstSize = len(line)
	return err
}

func (h *head) close() error {
	file := h.file
	h.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}

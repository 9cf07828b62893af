package ingest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
)

// RepeatedError is one input that was given twice.
type RepeatedError struct{ first, second string }

func (e *RepeatedError) Error() string {
	if e.first == e.second {
		return fmt.Sprintf("%s is named twice, which would count its events twice; name it once", sourceName(e.first))
	}
	return fmt.Sprintf("%s is the same file as %s, or a copy of it, which would count its events twice; leave one out", sourceName(e.second), sourceName(e.first))
}

// CheckDistinct refuses a file that is given twice: by one name, through a link,
// or as a copy. It takes nothing from a pipe, and leaves a file that cannot be
// opened for the read to report.
func (f Files) CheckDistinct(o decode.Options) error {
	named := map[string]bool{}
	bySize := map[int64][]*inputFile{}
	for _, name := range f.Names {
		if named[name] {
			return &RepeatedError{name, name}
		}
		named[name] = true

		info, err := f.stat(name)
		if err != nil {
			continue
		}
		file := &inputFile{name: name, info: info}
		for _, earlier := range bySize[info.Size()] {
			// Files with a header and no rows are alike by nature, and count nothing twice.
			if os.SameFile(earlier.info, info) || (earlier.sameBytes(file) && file.hasRecords(o)) {
				return &RepeatedError{earlier.name, name}
			}
		}
		bySize[info.Size()] = append(bySize[info.Size()], file)
	}
	return nil
}

func (f Files) stat(name string) (fs.FileInfo, error) {
	if name != "-" {
		return os.Stat(name)
	}
	if file, ok := f.Stdin.(*os.File); ok {
		return file.Stat()
	}
	return nil, errors.ErrUnsupported
}

// inputFile is a file, and what has been worked out of it so far.
type inputFile struct {
	name    string
	info    fs.FileInfo
	digests map[int64]string // of so many bytes from its start
	empty   bool             // it is known to have no records
}

// headSize is enough to tell most files of one size apart without reading them through.
const headSize = 64 << 10

func (f *inputFile) sameBytes(other *inputFile) bool {
	for _, length := range []int64{min(headSize, f.info.Size()), f.info.Size()} {
		if digest := f.digest(length); digest == "" || digest != other.digest(length) {
			return false
		}
	}
	return true
}

// digest returns a hash of the file's first bytes, or "" if those cannot be read twice.
func (f *inputFile) digest(length int64) string {
	if digest, known := f.digests[length]; known || f.name == "-" || !f.info.Mode().IsRegular() {
		return digest
	}
	hash := sha256.New()
	err := Files{}.With(f.name, func(in io.Reader) error {
		_, err := io.CopyN(hash, in, length)
		return err
	})
	if err != nil {
		return ""
	}
	if f.digests == nil {
		f.digests = map[int64]string{}
	}
	f.digests[length] = string(hash.Sum(nil))
	return f.digests[length]
}

func (f *inputFile) hasRecords(o decode.Options) bool {
	if f.empty {
		return false
	}
	err := Files{}.With(f.name, func(in io.Reader) error {
		stream, err := anyfile.Open(in, f.name, o)
		if err != nil {
			return err
		}
		defer stream.Close()
		return stream.Next(&decode.Chunk{})
	})
	f.empty = errors.Is(err, io.EOF)
	return !f.empty
}

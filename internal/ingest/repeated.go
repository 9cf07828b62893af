package ingest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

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
	type stamp struct{ size, changed int64 } // which all the names of one file share
	byStamp := map[stamp][]*inputFile{}
	bySize := map[int64]int{}
	var files []*inputFile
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
		when := stamp{info.Size(), info.ModTime().UnixNano()}
		if i := slices.IndexFunc(byStamp[when], func(earlier *inputFile) bool { return os.SameFile(earlier.info, info) }); i >= 0 {
			return &RepeatedError{byStamp[when][i].name, name}
		}
		byStamp[when] = append(byStamp[when], file)
		bySize[info.Size()]++
		files = append(files, file)
	}

	// Each step reads more, of the few files that the step before could not tell apart.
	type likeness struct {
		size               int64
		partitions, digest string
	}
	files = slices.DeleteFunc(files, func(file *inputFile) bool { return bySize[file.info.Size()] == 1 })
	byHead := map[likeness][]*inputFile{}
	for _, file := range files {
		size := file.info.Size()
		head := likeness{size, partitionsRead(file.name, o), file.digest(min(headSize, size))}
		for _, earlier := range byHead[head] {
			if digest := file.digest(size); digest == "" || digest != earlier.digest(size) {
				continue
			}
			// Files with a header and no rows are alike by nature, and count nothing twice.
			if !file.hasRecords(o) {
				break
			}
			return &RepeatedError{earlier.name, file.name}
		}
		byHead[head] = append(byHead[head], file)
	}
	return nil
}

// partitionsRead describes what a file's folders add to its events. The same list of
// people under two days is no copy, but under two values of a field that is not read it is.
func partitionsRead(name string, o decode.Options) string {
	partitions := decode.PartitionsOf(name)
	if len(o.Paths) == 0 {
		return fmt.Sprint(partitions)
	}
	return fmt.Sprint(partitions.At(o.Paths, decode.CSV))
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
}

// headSize is enough to tell most files of one size apart without reading them through.
const headSize = 64 << 10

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
	err := Files{}.With(f.name, func(in io.Reader) error {
		stream, err := anyfile.Open(in, f.name, o)
		if err != nil {
			return err
		}
		defer stream.Close()
		return stream.Next(&decode.Chunk{})
	})
	return !errors.Is(err, io.EOF)
}

package ingest

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

// Spool holds some files so that they can be read more than once, and are the same
// each time. They are not masked yet, so they are encrypted under a key that is only
// in memory, in a file that has no name. Nothing of them outlasts the process.
type Spool struct {
	file   *os.File
	cipher cipher.Block
	size   int64

	names []string
	held  map[string]*io.SectionReader
}

// NewSpool returns an empty spool, which takes its room on the disk of a folder.
func NewSpool(folder string) (*Spool, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(folder, ".spool")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Spool{file: file, cipher: block, held: map[string]*io.SectionReader{}}, nil
}

// Add takes one more file.
func (s *Spool) Add(name string, r io.Reader) error {
	if s.held[name] != nil {
		return &RepeatedError{name, name}
	}
	n, err := io.Copy(cipher.StreamWriter{S: s.streamAt(s.size), W: s.file}, r)
	s.names = append(s.names, name)
	s.held[name] = io.NewSectionReader(decrypted{s}, s.size, n)
	s.size += n
	return err
}

// put takes some bytes that have no name, and returns their reader. It overwrites data.
func (s *Spool) put(data []byte) (*io.SectionReader, error) {
	s.streamAt(s.size).XORKeyStream(data, data)
	held := io.NewSectionReader(decrypted{s}, s.size, int64(len(data)))
	s.size += int64(len(data))
	_, err := s.file.Write(data)
	return held, err
}

// Size returns the bytes of all the files.
func (s *Spool) Size() int64 { return s.size }

// Files returns the source that reads them, in the order in which they were added.
func (s *Spool) Files() Files { return Files{Names: slices.Clone(s.names), spool: s} }

// Close frees the disk.
func (s *Spool) Close() error { return s.file.Close() }

// streamAt returns the key stream from an offset on. Counter mode can start anywhere, which Parquet needs.
func (s *Spool) streamAt(offset int64) cipher.Stream {
	counter := binary.BigEndian.AppendUint64(make([]byte, 8), uint64(offset/aes.BlockSize))
	stream := cipher.NewCTR(s.cipher, counter)
	skipped := make([]byte, offset%aes.BlockSize)
	stream.XORKeyStream(skipped, skipped)
	return stream
}

type decrypted struct{ *Spool }

func (d decrypted) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.file.ReadAt(p, offset)
	d.streamAt(offset).XORKeyStream(p[:n], p[:n])
	return n, err
}

// open returns one of the files, from its start.
func (s *Spool) open(name string) *io.SectionReader { return io.NewSectionReader(s.held[name].Outer()) }

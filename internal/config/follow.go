package config

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// Followed is what some files hold, as they are renewed. It is safe for concurrent use.
//
// The files are read by name at each use and compared by content, so it makes no
// difference whether they are rewritten, renamed or reached through a new symlink.
// While they hold nothing that can be used, the last value that could stays.
type Followed[T any] struct {
	files []Path
	parse func(contents [][]byte) (T, error)

	mu       sync.Mutex
	contents [][]byte // from which value was parsed
	value    T
}

// follow reads the files for the first time, when there is no older value to fall back on.
func follow[T any](parse func([][]byte) (T, error), files ...Path) (*Followed[T], error) {
	f := &Followed[T]{files: files, parse: parse}
	if err := f.read(); err != nil {
		return nil, err
	}
	return f, nil
}

// Current returns the newest value that could be used.
func (f *Followed[T]) Current() T {
	value, _ := f.look() // a [CredentialWatch] reports the trouble
	return value
}

// look is Current, and also says why the files as they are now cannot be used.
func (f *Followed[T]) look() (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.ContainsFunc(f.files, isStream) {
		return f.value, nil
	}
	err := f.read()
	return f.value, err
}

func (f *Followed[T]) read() error {
	contents := make([][]byte, len(f.files))
	for i, file := range f.files {
		content, err := os.ReadFile(string(file))
		if err != nil {
			return err
		}
		contents[i] = content
	}
	if f.contents != nil && slices.EqualFunc(contents, f.contents, bytes.Equal) {
		return nil
	}
	value, err := f.parse(contents)
	if err != nil {
		return err
	}
	f.contents = contents
	f.value = value
	return nil
}

// isStream reports whether a file is a pipe or a device, where a second read could wait for ever.
func isStream(file Path) bool {
	info, err := os.Stat(string(file))
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Follow returns the secret's text, which changes when its file does.
func (s Secret) Follow() (*Followed[string], error) {
	return s.follow(func(string) error { return nil })
}

// follow is Follow for a secret that must pass a check, whose error must not quote it.
func (s Secret) follow(check func(string) error) (*Followed[string], error) {
	if s.File == "" {
		text, err := s.Reveal()
		if err != nil {
			return nil, err
		}
		return follow(func([][]byte) (string, error) { return text, check(text) })
	}
	hadText := false
	parse := func(contents [][]byte) (string, error) {
		text := strings.TrimRight(string(contents[0]), "\r\n")
		if text == "" && hadText { // a file is empty for a moment while it is rewritten
			return "", fmt.Errorf("%s is empty", s.File)
		}
		hadText = hadText || text != ""
		return text, check(text)
	}
	return follow(parse, s.File)
}

// Format keeps the value out of logs.
func (*Followed[T]) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[secret]") }

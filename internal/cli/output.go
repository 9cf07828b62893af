package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

func printJSONL[T any](w io.Writer, items []T) error {
	encoder := json.NewEncoder(w)
	for _, item := range items {
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	return nil
}

// plain writes a number in full, with no exponent.
func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// writeNew makes a file, and removes it again unless it is whole.
func writeNew(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if errors.Is(err, fs.ErrExist) {
		return usagef("%s exists already; remove it, or choose another name", path)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// safeOn keeps a terminal from obeying what is written to it.
func safeOn(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok && isTerminal(file) {
		return printable{w}
	}
	return w
}

type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	lines := bytes.Split(text, []byte("\n"))
	for i, line := range lines {
		spaced := strings.ReplaceAll(string(line), "\t", "  ")
		lines[i] = []byte(rows.Printable(strings.TrimSuffix(spaced, "\r")))
	}
	_, err := p.Writer.Write(bytes.Join(lines, []byte("\n")))
	return len(text), err
}

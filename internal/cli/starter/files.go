package starter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// WriteFiles drafts a configuration for the files that a folder or a pattern stands for.
func WriteFiles(paths []string, argument string, h Hints) (*Draft, error) {
	files := &chain{paths: paths, options: h.options()}
	defer files.Close()
	// The first file that has a record stands for the format of all.
	if err := files.Next(&decode.Chunk{}); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: none of its files has a row", argument)
	} else if err != nil {
		return nil, err
	}
	first := files.stream
	files.Close()
	files.paths = paths
	files.options.GuessWrapper = nil
	files.options.Wrapper = first.Wrapper

	stream := decode.NewStream(first.Format, first.Decimal, files)
	stream.Delimiter = first.Delimiter
	stream.Wrapper = first.Wrapper
	return draft(stream, folderName(argument), h)
}

// folderName returns the last level of an argument that is neither a pattern nor a partition.
func folderName(argument string) string {
	path := filepath.Clean(argument)
	for strings.ContainsAny(filepath.Base(path), "*?[{=") {
		path = filepath.Dir(path)
	}
	return path
}

// chain reads files as one stream, with one open at a time. It is its own parser,
// so a chunk must be parsed before the next is read.
type chain struct {
	paths   []string // those not yet opened
	options decode.Options

	file   *os.File // nil between two files
	stream *decode.Stream
	parser decode.Parser
}

func (c *chain) Next(chunk *decode.Chunk) error {
	for c.file != nil || len(c.paths) > 0 {
		if c.file == nil {
			if err := c.open(); err != nil {
				return err
			}
		}
		err := c.stream.Next(chunk)
		if err == nil {
			return nil
		}
		if !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: %w", c.file.Name(), err)
		}
		c.Close()
	}
	chunk.Records = nil
	return io.EOF
}

func (c *chain) open() error {
	file, err := os.Open(c.paths[0])
	if err != nil {
		return err
	}
	stream, err := anyfile.Open(file, file.Name(), c.options)
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", file.Name(), err), file.Close())
	}
	c.paths = c.paths[1:]
	c.file = file
	c.stream = stream
	c.parser = stream.NewParser()
	return nil
}

func (c *chain) Close() {
	if c.file != nil {
		c.stream.Close()
		_ = c.file.Close() // it was only read
		c.file = nil
	}
}

func (c *chain) NewParser() decode.Parser    { return c }
func (c *chain) CanProject(path string) bool { return c.stream.CanProject(path) }

func (c *chain) Project(record []byte, out []decode.Value) drop.Reason {
	return c.parser.Project(record, out)
}

func (c *chain) Whole(record []byte) (decode.Node, drop.Reason) { return c.parser.Whole(record) }

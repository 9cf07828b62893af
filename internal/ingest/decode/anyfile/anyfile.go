// Package anyfile opens a file in whichever format it has. It is the one place
// that chooses between Parquet and text, and it goes by the file's first bytes
// unless the configuration says Parquet.
package anyfile

import (
	"bufio"
	"io"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/parquetfile"
)

// Open reads as far as the first record. The name, which may be empty, is the file's
// path as it was given. It hints at the format, and its folders give the partitions.
func Open(r io.Reader, name string, o decode.Options) (*decode.Stream, error) {
	o.Partitions = decode.PartitionsOf(name)
	stream, err := open(r, name, o)
	if err != nil {
		return nil, err
	}
	stream.AddPartitions(o)
	return stream, nil
}

func open(r io.Reader, name string, o decode.Options) (*decode.Stream, error) {
	in := bufio.NewReader(r)
	magic, _ := in.Peek(len(decode.ParquetMagic)) // a failed read comes back with the next one
	if o.Format == decode.Parquet || string(magic) == decode.ParquetMagic {
		return parquetfile.Open(r, in, o)
	}
	return decode.Open(in, name, o)
}

package parquetfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// footer has only what reading needs. Writers disagree about the rest, such as key-value
// metadata, statistics and sort orders, so none of that can make a file unreadable.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup             `thrift:"4,required"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	Rows    int64         `thrift:"3,required"`
}

type columnChunk struct {
	OtherFile  string        `thrift:"1,optional"`
	Pages      chunkMetadata `thrift:"3,optional"`
	Encryption *struct{}     `thrift:"8,optional"`
}

type chunkMetadata struct {
	Codec        format.CompressionCodec `thrift:"4,required"`
	Size         int64                   `thrift:"7,required"`
	DataAt       int64                   `thrift:"9,required"`
	DictionaryAt int64                   `thrift:"11,optional"`
}

const (
	trailerSize    = 8 // the footer's length, and the magic
	encryptedMagic = "PARE"
	maxFooter      = 256 << 20
	maxSchemaDepth = 255 // a level must fit in a byte
)

var errNotWhole = errors.New("not a whole Parquet file; copy or export it again")

const errEncrypted = unreadable("the Parquet file is encrypted; export it without encryption")

func readFooter(file io.ReaderAt, size int64) (*footer, error) {
	var head [len(decode.ParquetMagic)]byte
	var trailer [trailerSize]byte
	if size < int64(len(head)+trailerSize) {
		return nil, errNotWhole
	}
	end := size - trailerSize
	if err := errors.Join(readAt(file, head[:], 0), readAt(file, trailer[:], end)); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch magic := string(trailer[4:]); {
	case magic == encryptedMagic:
		return nil, errEncrypted
	case magic != decode.ParquetMagic, string(head[:]) != decode.ParquetMagic, length > end:
		return nil, errNotWhole
	case length > maxFooter:
		return nil, errors.New("the Parquet file's footer is over 256 MiB; write it with fewer row groups")
	}
	f := new(footer)
	if _, err := readThrift(file, end-length, end, f); err != nil {
		return nil, errNotWhole
	}
	return f, nil
}

// readAt fills p. Unlike ReadAt, it never gives io.EOF for a read that ends with the file.
func readAt(file io.ReaderAt, p []byte, at int64) error {
	_, err := io.ReadFull(io.NewSectionReader(file, at, int64(len(p))), p)
	return err
}

// openSchema has the library read the schema, as that of a file with no rows.
func (f *footer) openSchema() (*parquet.File, error) {
	if f.depth() > maxSchemaDepth {
		return nil, errors.New("the Parquet file's columns are nested more than 255 deep; flatten them")
	}
	metadata, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{Version: 1, Schema: f.Schema})
	if err != nil {
		return nil, errDamaged
	}
	magic := []byte(decode.ParquetMagic)
	empty := slices.Concat(magic, metadata, binary.LittleEndian.AppendUint32(nil, uint32(len(metadata))), magic)
	file, err := parquet.OpenFile(bytes.NewReader(empty), int64(len(empty)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, errDamaged // the library would quote its bytes
	}
	leaves := len(file.Schema().Columns())
	for _, group := range f.RowGroups {
		if group.Rows < 0 || len(group.Columns) != leaves {
			return nil, errDamaged
		}
	}
	return file, nil
}

// depth returns how many groups the schema's deepest element is in, apart from the root.
func (f *footer) depth() (deepest int) {
	var awaited []int32 // how many children each open group still has to come
	for _, element := range f.Schema {
		for len(awaited) > 0 && awaited[len(awaited)-1] <= 0 {
			awaited = awaited[:len(awaited)-1]
		}
		if len(awaited) > 0 {
			awaited[len(awaited)-1]--
		}
		deepest = max(deepest, len(awaited)-1)
		awaited = append(awaited, element.NumChildren.V)
	}
	return deepest
}

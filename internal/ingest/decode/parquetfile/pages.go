package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

var errDamaged = errors.New("the Parquet file is damaged")

// The ways in which a page is damaged.
var (
	errHeader      = errors.New("a page's header cannot be read")
	errChecksum    = errors.New("a page does not match its checksum")
	errPacking     = errors.New("a page does not unpack")
	errUnderstated = errors.New("a page unpacks to more than its header says")
	errValues      = errors.New("a page's values cannot be read")
	errFewValues   = errors.New("a page has fewer values than its header says")
)

// unreadable is why a file that may be sound is not read.
type unreadable string

func (u unreadable) Error() string { return string(u) }

// pageHeader leaves out the statistics, as the footer does.
type pageHeader struct {
	Type       format.PageType   `thrift:"1,required"`
	Unpacked   int32             `thrift:"2,required"`
	Packed     int32             `thrift:"3,required"`
	Checksum   int32             `thrift:"4,optional"`
	V1         *dataHeaderV1     `thrift:"5,optional"`
	Dictionary *dictionaryHeader `thrift:"7,optional"`
	V2         *dataHeaderV2     `thrift:"8,optional"`
}

type dataHeaderV1 struct {
	Values      int32           `thrift:"1,required"`
	Encoding    format.Encoding `thrift:"2,required"`
	Definitions format.Encoding `thrift:"3,required"`
	Repetitions format.Encoding `thrift:"4,required"`
}

type dataHeaderV2 struct {
	Values          int32           `thrift:"1,required"`
	Encoding        format.Encoding `thrift:"4,required"`
	DefinitionsSize int32           `thrift:"5,required"`
	RepetitionsSize int32           `thrift:"6,required"`
	Compressed      *bool           `thrift:"7,optional"` // true if it is left out
}

type dictionaryHeader struct {
	Values int32 `thrift:"1,required"`
}

// chunkReader reads the pages of one column in one row group. The library's own reader
// sizes its buffers by the headers, and unpacks without a limit.
type chunkReader struct {
	file     *io.SectionReader
	unpacker *unpacker
	column   *parquet.Column
	storage  storage
	levelled bool // its values must carry their levels, as only a walk needs
	chunk    *columnChunk
	at, end  int64 // of the pages that are left

	dictionary     parquet.Dictionary
	dictionarySize int64 // what it takes of the unpacker's room
	page           dataPage
	numbers        [batchSize]int32 // room for those that stand for values
}

func (r *chunkReader) start(file *io.SectionReader, u *unpacker, chunk *columnChunk) {
	r.file = file
	r.unpacker = u
	r.chunk = chunk
	pages := chunk.Pages
	r.at = pages.DataAt
	// Writers give 0 for a kind of page that the chunk does not have.
	if pages.DictionaryAt > 0 && (pages.DictionaryAt < r.at || r.at == 0) {
		r.at = pages.DictionaryAt
	}
	r.end = r.at + pages.Size
}

// close gives back the memory of the dictionary and the page.
func (r *chunkReader) close() {
	if r.unpacker == nil { // it never started
		return
	}
	r.closePage()
	r.unpacker.room += r.dictionarySize
	r.dictionarySize = 0
	r.dictionary = nil
}

func (r *chunkReader) closePage() {
	r.unpacker.room += r.page.size
	r.page = dataPage{}
}

// hold takes memory for the page under way.
func (r *chunkReader) hold(size int64) error {
	if size > r.unpacker.room {
		return errLargePages
	}
	r.unpacker.room -= size
	r.page.size += size
	return nil
}

// nextPage reads one page of any kind, or returns io.EOF.
func (r *chunkReader) nextPage() error {
	r.closePage()
	switch {
	case r.chunk.Encryption != nil:
		return errEncrypted
	case r.chunk.OtherFile != "":
		return unreadable("its data is in another file; name the files that hold the data, and not their summary")
	case r.at >= r.end:
		return io.EOF
	}
	h, packed, err := r.readPacked()
	switch {
	case err != nil:
		return err
	case h.Type == format.DictionaryPage && h.Dictionary != nil && r.dictionary == nil:
		return r.openDictionary(h, packed)
	case h.Type == format.DataPage && h.V1 != nil && h.V1.Values >= 0:
		return r.openV1(h, packed)
	case h.Type == format.DataPageV2 && h.V2 != nil && h.V2.Values >= 0:
		return r.openV2(h, packed)
	case h.Type == format.IndexPage:
		return nil
	}
	return errHeader
}

func (r *chunkReader) readPacked() (h pageHeader, packed []byte, err error) {
	// Early versions of parquet-mr left the dictionary's header out of a chunk's size.
	const overrun = 100
	end := min(r.end+overrun, r.file.Size())
	if r.at < 0 || r.at >= end {
		return h, nil, errHeader
	}
	size, err := readThrift(r.file, r.at, end, &h)
	r.at += size
	if err != nil || h.Packed < 0 || int64(h.Packed) > end-r.at {
		return h, nil, errHeader
	}
	if err := r.hold(int64(h.Packed)); err != nil {
		return h, nil, err
	}
	packed = make([]byte, h.Packed)
	if err := readAt(r.file, packed, r.at); err != nil {
		return h, nil, fmt.Errorf("a page cannot be read: %w", err)
	}
	r.at += int64(h.Packed)
	if h.Checksum != 0 && uint32(h.Checksum) != crc32.ChecksumIEEE(packed) {
		return h, nil, errChecksum
	}
	return h, packed, nil
}

func (r *chunkReader) unpack(packed []byte, claimed int32) ([]byte, error) {
	codec := r.chunk.Pages.Codec
	data, err := r.unpacker.unpack(codec, packed, int64(claimed))
	if err != nil || codec == format.Uncompressed {
		return data, err
	}
	return data, r.hold(int64(cap(data)))
}

// decode has the library decode a page's values, once there is room for them.
func (r *chunkReader) decode(data []byte, how format.Encoding, most int) (values encoding.Values, count int, err error) {
	size, err := r.storage.decodedSize(data, how, int64(most))
	if err == nil {
		err = r.hold(size)
	}
	if err == nil && how == format.DeltaByteArray {
		if size, err = sharedSize(data); err == nil {
			err = r.hold(size)
		}
	}
	if err != nil {
		return values, 0, err
	}
	return r.storage.decode(data, how, most)
}

func (r *chunkReader) openDictionary(h pageHeader, packed []byte) error {
	data, err := r.unpack(packed, h.Unpacked)
	if err != nil {
		return err
	}
	stated := int(h.Dictionary.Values)
	if stated < 0 {
		return errHeader
	}
	values, count, err := r.decode(data, format.Plain, stated)
	if err != nil {
		return err
	}
	if count < stated {
		return errFewValues
	}
	r.dictionary = r.storage.NewDictionary(r.column.Index(), stated, values)
	// It outlives its page.
	r.dictionarySize = r.page.size
	r.page.size = 0
	return nil
}

// openV1 reads a page whose levels are compressed with its values.
func (r *chunkReader) openV1(h pageHeader, packed []byte) error {
	p := &r.page
	p.left = int(h.V1.Values)
	p.encoding = h.V1.Encoding
	if p.left == 0 {
		return nil
	}
	data, err := r.unpack(packed, h.Unpacked)
	if err != nil {
		return err
	}
	p.repetitions, data, err = cutLevels(data, h.V1.Repetitions, r.column.MaxRepetitionLevel(), p.left)
	if err != nil {
		return err
	}
	p.definitions, p.data, err = cutLevels(data, h.V1.Definitions, r.column.MaxDefinitionLevel(), p.left)
	return err
}

// cutLevels takes one kind of level from the front of a version 1 page.
func cutLevels(data []byte, how format.Encoding, highest, count int) (levels runs, rest []byte, err error) {
	levels.width = bits.Len(uint(highest))
	switch {
	case highest == 0:
		return levels, data, nil
	case how == format.BitPacked:
		size := (count*levels.width + 7) / 8
		if size > len(data) {
			return levels, nil, errFewValues
		}
		levels.packed = data[:size]
		levels.left = uint64(count)
		levels.highFirst = true
		return levels, data[size:], nil
	}
	levels.data, rest, err = cutPrefixed(data)
	return levels, rest, err
}

// cutPrefixed takes bytes that follow their length.
func cutPrefixed(data []byte) (part, rest []byte, err error) {
	const word = 4
	if len(data) < word {
		return nil, nil, errFewValues
	}
	end := word + int64(binary.LittleEndian.Uint32(data))
	if end > int64(len(data)) {
		return nil, nil, errFewValues
	}
	return data[word:end], data[end:], nil
}

// openV2 reads a page whose levels come first, and are never compressed.
func (r *chunkReader) openV2(h pageHeader, packed []byte) (err error) {
	middle := int(h.V2.RepetitionsSize)
	end := middle + int(h.V2.DefinitionsSize)
	if middle < 0 || end < middle || end > len(packed) {
		return errHeader
	}
	p := &r.page
	p.left = int(h.V2.Values)
	p.encoding = h.V2.Encoding
	p.repetitions = runs{data: packed[:middle], width: bits.Len(uint(r.column.MaxRepetitionLevel()))}
	p.definitions = runs{data: packed[middle:end], width: bits.Len(uint(r.column.MaxDefinitionLevel()))}
	p.data = packed[end:]
	if h.V2.Compressed == nil || *h.V2.Compressed {
		p.data, err = r.unpack(p.data, h.Unpacked)
	}
	return err
}

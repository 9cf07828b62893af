package parquetfile

import (
	"bytes"
	"fmt"
	"io"
	"runtime"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

const (
	// maxHeld is how much the open pages of all the columns may take together.
	maxHeld = 1 << 30
	// smallPage is how much is unpacked before a page is measured. A header that
	// understates a smaller page is forgiven.
	smallPage = 16 << 20
	// maxZstdWindow is what zstd's highest level uses.
	maxZstdWindow = 128 << 20
)

const errLargePages = unreadable("the pages that hold it unpack to more than 1 GiB together; write the file with smaller pages")

// unpacker decompresses one file's pages. It takes memory for what a page is found
// to hold, and never for what the page says of itself.
type unpacker struct {
	room int64 // what the open pages leave of maxHeld
	zstd *zstd.Decoder
}

// unpack returns a page's bytes. The caller takes them from the room.
func (u *unpacker) unpack(codec format.CompressionCodec, packed []byte, claimed int64) ([]byte, error) {
	// Some writers store nothing at all for a page with no values, which no codec accepts.
	if codec == format.Uncompressed || len(packed) == 0 {
		return packed, nil
	}
	switch codec {
	case format.Snappy:
		return u.unpackSnappy(packed, claimed)
	case format.Gzip:
		return u.unpackStream(packed, claimed, func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) })
	case format.Brotli:
		return u.unpackStream(packed, claimed, func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil })
	case format.Zstd:
		return u.unpackStream(packed, claimed, u.openZstd)
	case format.Lz4Raw:
		return u.unpackLZ4([][]byte{packed}, claimed)
	case format.Lz4:
		// Writers have put three things under this codec, and nothing but their shape tells which.
		if blocks, ok := hadoopBlocks(packed); ok {
			return u.unpackLZ4(blocks, claimed)
		}
		if bytes.HasPrefix(packed, []byte(lz4FrameMagic)) {
			return u.unpackStream(packed, claimed, func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil })
		}
		return u.unpackLZ4([][]byte{packed}, claimed)
	case format.LZO:
		return nil, unreadable("it is compressed with LZO, which is not read; write the file with Snappy or zstd")
	}
	return nil, unreadable(fmt.Sprintf("its compression, number %d, is not known; write the file with Snappy or zstd", int(codec)))
}

// admit checks the size that a page really has.
func (u *unpacker) admit(size, claimed int64) error {
	if size > max(claimed, smallPage) {
		return errUnderstated
	}
	if size > u.room {
		return errLargePages
	}
	if size > maxHeld/4 {
		runtime.GC() // or a closed page as large could still be in memory beside this one
	}
	return nil
}

func (u *unpacker) unpackSnappy(packed []byte, claimed int64) ([]byte, error) {
	const bestRatio = 22 // three bytes copy at most 64
	size, err := snappy.DecodedLen(packed)
	if err != nil || size/bestRatio > len(packed) {
		return nil, errPacking
	}
	if err := u.admit(int64(size), claimed); err != nil {
		return nil, err
	}
	page, err := snappy.Decode(nil, packed)
	if err != nil {
		return nil, errPacking
	}
	return page, nil
}

// unpackStream reads a large page twice: once to measure it, keeping nothing, and once to keep it.
func (u *unpacker) unpackStream(packed []byte, claimed int64, open func(io.Reader) (io.Reader, error)) ([]byte, error) {
	const usualRatio = 64
	r, err := open(bytes.NewReader(packed))
	if err != nil {
		return nil, errPacking
	}
	var start bytes.Buffer
	start.Grow(int(min(max(claimed, 0), usualRatio*int64(len(packed)), smallPage)) + bytes.MinRead)
	size, err := start.ReadFrom(io.LimitReader(r, smallPage))
	if err != nil {
		return nil, errPacking
	}
	if size < smallPage {
		return start.Bytes(), nil
	}

	rest, err := io.CopyN(io.Discard, r, max(min(claimed, u.room)-size, 0)+1)
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is a page cut short
		return nil, errPacking
	}
	size += rest
	if err := u.admit(size, claimed); err != nil {
		return nil, err
	}
	page := make([]byte, size)
	if r, err = open(bytes.NewReader(packed)); err == nil {
		_, err = io.ReadFull(r, page)
	}
	if err != nil {
		return nil, errPacking
	}
	return page, nil
}

func (u *unpacker) openZstd(r io.Reader) (_ io.Reader, err error) {
	if u.zstd != nil {
		return u.zstd, u.zstd.Reset(r)
	}
	// With a concurrency of 1 it starts no goroutine, and so needs no closing.
	u.zstd, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	return u.zstd, err
}

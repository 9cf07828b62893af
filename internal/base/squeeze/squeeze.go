// Package squeeze compresses what the store writes in bulk, with zstd at its fastest.
// It adds no checksum, since all of that is then sealed. It is safe for concurrent use.
package squeeze

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

const window = 256 << 10

// These fail only on a wrong option.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(window))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
		return d
	})
)

// Compress appends some bytes, compressed.
func Compress(dst, plain []byte) []byte { return encoder().EncodeAll(plain, dst) }

// Expand appends what [Compress] was given.
func Expand(dst, compressed []byte) ([]byte, error) { return decoder().DecodeAll(compressed, dst) }

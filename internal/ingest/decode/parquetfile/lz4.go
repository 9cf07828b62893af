package parquetfile

import (
	"encoding/binary"

	"github.com/pierrec/lz4/v4"
)

const lz4FrameMagic = "\x04\x22\x4d\x18"

// hadoopBlocks returns the blocks of a page in Hadoop's framing, if the whole page fits
// that. Each frame is its unpacked size and then blocks that add up to it, each after its length.
func hadoopBlocks(page []byte) (blocks [][]byte, ok bool) {
	const word = 4
	for len(page) >= word {
		awaited := int64(binary.BigEndian.Uint32(page))
		page = page[word:]
		for awaited > 0 && len(page) >= word {
			length := int64(binary.BigEndian.Uint32(page))
			page = page[word:]
			if length > int64(len(page)) {
				return nil, false
			}
			size, whole := lz4Size(page[:length])
			if !whole {
				return nil, false
			}
			blocks = append(blocks, page[:length])
			page = page[length:]
			awaited -= size
		}
		if awaited != 0 {
			return nil, false
		}
		// An empty frame may still have a block, of one token with no literals.
		if string(page) == "\x00\x00\x00\x01\x00" {
			page = nil
		}
	}
	return blocks, len(page) == 0
}

// lz4Size adds up what a block unpacks to, which the block does not state.
func lz4Size(block []byte) (size int64, whole bool) {
	const offsetSize, leastMatch = 2, 4
	for len(block) > 0 {
		token := block[0]
		literals, rest := lz4Length(token>>4, block[1:])
		if literals > int64(len(rest)) {
			return 0, false
		}
		size += literals
		rest = rest[literals:]
		if len(rest) < offsetSize { // the last sequence has no match
			return size, len(rest) == 0
		}
		var match int64
		match, block = lz4Length(token&0xf, rest[offsetSize:])
		size += leastMatch + match
	}
	return size, size > 0
}

// lz4Length reads a length that starts in half of a token, and goes on for as long as its parts are full.
func lz4Length(nibble byte, block []byte) (length int64, rest []byte) {
	length = int64(nibble)
	for full := nibble == 0xf; full && len(block) > 0; block = block[1:] {
		length += int64(block[0])
		full = block[0] == 0xff
	}
	return length, block
}

func (u *unpacker) unpackLZ4(blocks [][]byte, claimed int64) ([]byte, error) {
	var total int64
	for _, block := range blocks {
		size, whole := lz4Size(block)
		if !whole {
			return nil, errPacking
		}
		total += size
	}
	if err := u.admit(total, claimed); err != nil || total == 0 {
		return nil, err
	}
	page := make([]byte, total)
	filled := 0
	for _, block := range blocks {
		n, err := lz4.UncompressBlock(block, page[filled:])
		if err != nil {
			return nil, errPacking
		}
		filled += n
	}
	return page[:filled], nil
}

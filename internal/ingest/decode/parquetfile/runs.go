package parquetfile

import (
	"encoding/binary"
	"math/bits"
)

// runs reads the mix of repeated and bit-packed numbers that holds a page's levels and
// dictionary indexes. A few bytes can stand for billions of them, so unlike the
// library it expands only as many as are asked for. With a width of 0, all are 0.
type runs struct {
	data  []byte
	width int // in bits, at most 32

	left     uint64 // numbers in the run under way
	repeated int32
	packed   []byte // nil in a run of one repeated number
	bit      int    // how far packed has been read
	// highFirst is for BIT_PACKED levels, which are one run, packed from each byte's other end.
	highFirst bool
}

// read fills out.
func (r *runs) read(out []int32) error {
	if r.width == 0 {
		clear(out)
		return nil
	}
	for len(out) > 0 {
		if r.left == 0 {
			if err := r.nextRun(); err != nil {
				return err
			}
			continue
		}
		part := out[:min(uint64(len(out)), r.left)]
		out = out[len(part):]
		r.left -= uint64(len(part))
		if r.packed != nil {
			if err := r.unpack(part); err != nil {
				return err
			}
			continue
		}
		for i := range part {
			part[i] = r.repeated
		}
	}
	return nil
}

func (r *runs) nextRun() error {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header>>32 != 0 {
		return errFewValues
	}
	r.data = r.data[n:]
	count := header >> 1
	if header&1 == 1 {
		// Some writers leave off the padding of the last run.
		size := min(count*uint64(r.width), uint64(len(r.data)))
		r.packed = r.data[:size]
		r.data = r.data[size:]
		r.bit = 0
		r.left = 8 * count
		return nil
	}
	size := (r.width + 7) / 8
	if size > len(r.data) {
		return errFewValues
	}
	r.repeated = int32(littleEndian(r.data[:size]))
	r.data = r.data[size:]
	r.packed = nil
	r.left = count
	return nil
}

func (r *runs) unpack(out []int32) error {
	if r.bit+len(out)*r.width > 8*len(r.packed) {
		return errFewValues
	}
	mask := uint64(1)<<r.width - 1
	for i := range out {
		word := littleEndian(r.packed[r.bit/8:])
		if r.highFirst {
			out[i] = int32(bits.ReverseBytes64(word) >> (64 - r.bit%8 - r.width) & mask)
		} else {
			out[i] = int32(word >> (r.bit % 8) & mask)
		}
		r.bit += r.width
	}
	return nil
}

// littleEndian reads up to eight bytes.
func littleEndian(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var padded [8]byte
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:])
}

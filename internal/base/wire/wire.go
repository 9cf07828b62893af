// Package wire reads and cuts up the binary parts of a checkpoint.
//
// A part holds whole records only, so each can be restored by itself. No input
// makes a [Reader] panic or read past its part.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged means that a part was cut short or was written for other bounds.
var ErrDamaged = errors.New("the checkpoint is damaged or belongs to another metric")

// partSize keeps a part small enough to seal and store in one piece.
const partSize = 256 << 10

// Writer gathers records into parts. Append one whole record to Buf, then call Cut.
type Writer struct {
	Buf  []byte
	Emit func(part []byte) // must not keep part
}

// Cut emits the part under way if it is full.
func (w *Writer) Cut() {
	if len(w.Buf) >= partSize {
		w.Flush()
	}
}

// Flush emits the part under way if it holds anything.
func (w *Writer) Flush() {
	if len(w.Buf) > 0 {
		w.Emit(w.Buf)
		w.Buf = w.Buf[:0]
	}
}

// Reader takes values off the front of a part. After a failure it gives zeros,
// so a caller checks Err once for each record.
type Reader struct {
	Buf []byte
	Err error
}

// Fail marks the part as damaged. It also drops the rest of the part, so that every later read fails too.
func (r *Reader) Fail() {
	r.Err = ErrDamaged
	r.Buf = nil
}

// More reports whether another record follows.
func (r *Reader) More() bool { return r.Err == nil && len(r.Buf) > 0 }

// Varint reads what [binary.AppendVarint] wrote.
func (r *Reader) Varint() int64 {
	v, n := binary.Varint(r.Buf)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.Buf = r.Buf[n:]
	return v
}

// Uint64 reads eight bytes, little-endian.
func (r *Reader) Uint64() uint64 {
	if b := r.Bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Bytes reads n bytes without copying them.
func (r *Reader) Bytes(n int64) []byte {
	if n < 0 || n > int64(len(r.Buf)) {
		r.Fail()
		return nil
	}
	b := r.Buf[:n]
	r.Buf = r.Buf[n:]
	return b
}

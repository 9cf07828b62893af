package wire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

func TestEveryPartHoldsWholeRecords(t *testing.T) {
	const records = 50_000
	var read, parts int64
	w := wire.Writer{Emit: func(part []byte) {
		if parts++; len(part) == 0 || len(part) > 257<<10 {
			t.Errorf("a part of %d bytes", len(part))
		}
		for r := (wire.Reader{Buf: part}); r.More(); read++ {
			if r.Varint() != -read || r.Uint64() != uint64(read) || string(r.Bytes(2)) != "ok" || r.Err != nil {
				t.Fatalf("record %d is spoilt: %v", read, r.Err)
			}
		}
	}}
	for i := range int64(records) {
		w.Buf = append(binary.LittleEndian.AppendUint64(binary.AppendVarint(w.Buf, -i), uint64(i)), "ok"...)
		w.Cut()
	}
	w.Flush()
	w.Flush()
	if read != records || parts != 3 {
		t.Errorf("read %d records in %d parts", read, parts)
	}
}

func TestAFailedReadEndsThePart(t *testing.T) {
	for name, read := range map[string]func(*wire.Reader){
		"an endless varint": func(r *wire.Reader) { r.Varint() },
		"a short word":      func(r *wire.Reader) { r.Bytes(5); r.Uint64() },
		"a negative length": func(r *wire.Reader) { r.Bytes(-1) },
		"a huge length":     func(r *wire.Reader) { r.Bytes(math.MaxInt64) },
	} {
		r := wire.Reader{Buf: bytes.Repeat([]byte{0xff}, 12)}
		if read(&r); !errors.Is(r.Err, wire.ErrDamaged) || r.More() || r.Uint64() != 0 || r.Varint() != 0 {
			t.Errorf("%s: reading goes on, with the error %v", name, r.Err)
		}
	}
}

package clickhouse

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"math"
	"time"
)

// body is a request's body. It is compressed, since a statement or a list of rows that
// was cut short could otherwise pass for whole. It writes to memory, which cannot fail.
type body struct {
	pending    []byte
	compressed bytes.Buffer
	gzip       *gzip.Writer
}

func newBody() *body {
	b := &body{}
	b.gzip, _ = gzip.NewWriterLevel(&b.compressed, gzip.BestSpeed)
	return b
}

// add appends a field in the format RowBinary.
func (b *body) add(field any, nullable bool) {
	if nullable {
		b.add(field == nil, false)
	}
	switch v := field.(type) {
	case nil:
	case string:
		b.pending = append(binary.AppendUvarint(b.pending, uint64(len(v))), v...)
	case time.Time:
		b.pending = binary.LittleEndian.AppendUint32(b.pending, dateTime(v.Unix()))
	default:
		b.pending, _ = binary.Append(b.pending, binary.LittleEndian, v)
	}
	if len(b.pending) >= 64<<10 {
		b.flush()
	}
}

func (b *body) flush() {
	_, _ = b.gzip.Write(b.pending)
	b.pending = b.pending[:0]
}

func (b *body) finish() []byte {
	b.flush()
	_ = b.gzip.Close()
	return b.compressed.Bytes()
}

// dateTime returns the nearest time that a DateTime holds, which is from 1970 to 2106.
func dateTime(unix int64) uint32 { return uint32(min(max(unix, 0), math.MaxUint32)) }

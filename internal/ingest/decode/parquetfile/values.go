package parquetfile

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// storage is how a column's values are stored, whatever they mean.
type storage struct {
	parquet.Type
	width int // of one value in bytes; 0 for bits and for byte arrays
}

func storageOf(e *format.SchemaElement) storage {
	switch e.Type.V {
	case format.Boolean:
		return storage{parquet.BooleanType, 0}
	case format.Int32:
		return storage{parquet.Int32Type, 4}
	case format.Int64:
		return storage{parquet.Int64Type, 8}
	case format.Int96:
		return storage{parquet.Int96Type, 12}
	case format.Float:
		return storage{parquet.FloatType, 4}
	case format.Double:
		return storage{parquet.DoubleType, 8}
	case format.FixedLenByteArray:
		return storage{parquet.FixedLenByteArrayType(int(e.TypeLength.V)), int(e.TypeLength.V)}
	default:
		return storage{parquet.ByteArrayType, 0}
	}
}

// decode returns the values in data, up to so many, and how many there are. It may overwrite data.
func (s storage) decode(data []byte, how format.Encoding, most int) (values encoding.Values, count int, err error) {
	var into []byte
	if how == format.Plain {
		if s.width > 0 {
			data = data[:len(data)-len(data)%s.width] // fastparquet pads its pages
		}
		into = data
	}
	values, err = s.Decode(s.NewValues(into, nil), data, parquet.LookupEncoding(how))
	if err != nil {
		return values, 0, errValues // the library could quote them
	}
	decoded, offsets := values.Data()
	switch {
	case s.width > 0:
		return values, min(len(decoded)/s.width, most), nil
	case s.Kind() == parquet.Boolean:
		return values, min(8*len(decoded), most), nil
	}
	if len(offsets) <= most {
		return values, max(len(offsets)-1, 0), nil
	}
	// Padding reads as empty values, and the library logs a warning if it is given more than it is told of.
	return encoding.ByteArrayValues(decoded, offsets[:most+1]), most, nil
}

// decodedSize returns the memory that decode will take beyond data, which has at most
// so many values. The delta encodings state their own counts, which the library believes.
func (s storage) decodedSize(data []byte, how format.Encoding, most int64) (int64, error) {
	const lengthSize = 4
	size := int64(len(data))
	switch how {
	case format.Plain:
		if s.Kind() != parquet.ByteArray {
			return 0, nil
		}
		var count int64
		for at := int64(0); at+lengthSize <= size; count++ {
			at += lengthSize + int64(binary.LittleEndian.Uint32(data[at:]))
		}
		return lengthSize * count, nil
	case format.ByteStreamSplit:
		return size, nil
	case format.DeltaBinaryPacked:
		count, _, err := skipDeltas(data, most)
		return count * int64(s.width), err
	case format.DeltaLengthByteArray:
		count, _, err := skipDeltas(data, most)
		return size + 3*lengthSize*count, err
	case format.DeltaByteArray:
		count, suffixes, err := skipDeltas(data, most)
		if err != nil {
			return 0, err
		}
		more, _, err := skipDeltas(suffixes, count)
		return size + lengthSize*(3*count+more), err // and the prefixes, which sharedSize adds up
	}
	return 0, unreadable(fmt.Sprintf("its encoding, number %d, is not read; write the file with plain or dictionary encoding", int(how)))
}

// sharedSize returns how many bytes the values of a DELTA_BYTE_ARRAY page repeat from those before them.
func sharedSize(data []byte) (size int64, err error) {
	prefixes, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, data)
	if err != nil {
		return 0, errValues
	}
	for _, length := range prefixes {
		size += int64(max(length, 0))
	}
	return size, nil
}

// skipDeltas returns how many numbers a DELTA_BINARY_PACKED sequence has, and what follows it.
func skipDeltas(data []byte, most int64) (count int64, rest []byte, err error) {
	const maxBlock, maxWidth = 1 << 16, 64
	var header [4]uint64 // the size of a block, its number of parts, the count and the first value
	for i := range header {
		var n int
		header[i], n = binary.Uvarint(data)
		if n <= 0 {
			return 0, nil, errValues
		}
		data = data[n:]
	}
	block := header[0]
	parts := header[1]
	if block > maxBlock || parts == 0 || parts > block || header[2] > uint64(most) {
		return 0, nil, errValues
	}
	count = int64(header[2])
	perPart := int(block / parts)
	for left := count - 1; left > 0; {
		_, n := binary.Uvarint(data) // the block's least delta
		if n <= 0 || n+int(parts) > len(data) {
			return 0, nil, errFewValues
		}
		widths := data[n:][:parts]
		data = data[n+int(parts):]
		for ; len(widths) > 0 && left > 0; widths = widths[1:] {
			if widths[0] > maxWidth {
				return 0, nil, errValues
			}
			data = data[min(perPart*int(widths[0])/8, len(data)):]
			left -= int64(perPart)
		}
	}
	return count, data, nil
}

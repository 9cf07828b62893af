package parquetfile

import (
	"bufio"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// Limits on a footer or a page's header, far above what any writer needs.
const (
	maxThriftDepth = 32
	maxThriftList  = 1 << 20
)

// readThrift decodes the struct that starts at one offset and ends by another, and
// returns its size. The library allocates whatever a length asks for, so the struct
// is walked first, to see that all it announces is there.
func readThrift(file io.ReaderAt, at, end int64, into any) (size int64, err error) {
	section := io.NewSectionReader(file, at, end-at)
	in := bufio.NewReaderSize(section, 1024)
	protocol := new(thrift.CompactProtocol)
	if err := skipThrift(protocol.NewReader(in), in, thrift.STRUCT, 0); err != nil {
		return 0, errDamaged
	}
	read, _ := section.Seek(0, io.SeekCurrent) // it cannot fail
	size = read - int64(in.Buffered())

	in.Reset(io.NewSectionReader(file, at, size))
	if err := thrift.NewDecoder(protocol.NewReader(in)).Decode(into); err != nil {
		return 0, errDamaged // the library could quote the file's bytes
	}
	return size, nil
}

// skipThrift passes over one value. r reads from in.
func skipThrift(r thrift.Reader, in *bufio.Reader, t thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return errDamaged
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = in.Discard(1)
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = in.Discard(8)
	case thrift.BINARY:
		var length int
		if length, err = r.ReadLength(); err == nil {
			_, err = in.Discard(length)
		}
	case thrift.LIST, thrift.SET:
		err = skipList(r, in, depth)
	case thrift.STRUCT:
		err = skipFields(r, in, depth)
	default: // Parquet uses no other type
		err = errDamaged
	}
	return err
}

func skipList(r thrift.Reader, in *bufio.Reader, depth int) error {
	list, err := r.ReadList()
	if err != nil || list.Size > maxThriftList {
		return errDamaged
	}
	for range list.Size {
		if err := skipThrift(r, in, list.Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func skipFields(r thrift.Reader, in *bufio.Reader, depth int) error {
	for {
		field, err := r.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue // its type is its value
		}
		if err := skipThrift(r, in, field.Type, depth+1); err != nil {
			return err
		}
	}
}

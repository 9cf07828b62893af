package parquetfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The library unpacks a page whole, into as much memory as its header asks for.
const (
	maxPage       = 256 << 20
	maxPageValues = 32 << 20
)

var errDamaged = errors.New("the Parquet file is damaged")

// checkPages reads the header of each page that will be read, and none of its data.
func (f *fileReader) checkPages() error {
	file := f.file
	in := bufio.NewReaderSize(nil, 512)
	for _, group := range file.Metadata().RowGroups {
		for _, column := range f.open {
			m := &group.Columns[column.index].MetaData
			at := m.DataPageOffset
			if m.DictionaryPageOffset != 0 {
				at = m.DictionaryPageOffset
			}
			if at < 0 || m.TotalCompressedSize > file.Size()-at {
				return errDamaged
			}
			for end := at + m.TotalCompressedSize; at < end; {
				rest := io.NewSectionReader(file, at, end-at)
				in.Reset(rest)
				var h format.PageHeader
				decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in))
				if err := decoder.Decode(&h); err != nil || h.CompressedPageSize < 0 || int64(h.CompressedPageSize) > end-at {
					return errDamaged
				}
				values := max(h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues, h.DictionaryPageHeader.V.NumValues)
				if h.UncompressedPageSize > maxPage || values > maxPageValues {
					return fmt.Errorf("a page of the column %q unpacks to more than 256 MiB, or 32 million values; write the file with smaller pages", m.PathInSchema)
				}
				read, _ := rest.Seek(0, io.SeekCurrent) // it cannot fail
				headerSize := read - int64(in.Buffered())
				at += headerSize + int64(h.CompressedPageSize)
			}
		}
	}
	return nil
}

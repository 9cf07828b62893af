package parquetfile

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// batchSize is how many of a column's values are read at a time.
const batchSize = 256

// dataPage is what is left of an unpacked page.
type dataPage struct {
	size                     int64 // what it takes of the unpacker's room
	left                     int   // values, nulls included
	repetitions, definitions runs

	// data is not looked at until a value is not null, since writers put anything,
	// or nothing, in a page of nulls. Then it gives either numbers or decoded.
	data     []byte
	encoding format.Encoding
	numbers  *runs
	decoded  parquet.ValueReader
}

// read fills some of out with values, or returns io.EOF after the chunk's last.
func (r *chunkReader) read(out *[batchSize]parquet.Value) ([]parquet.Value, error) {
	for r.page.left == 0 {
		if err := r.nextPage(); err != nil {
			return nil, err
		}
	}
	p := &r.page
	n := min(p.left, batchSize)
	var repetitions, definitions [batchSize]int32
	if err := p.repetitions.read(repetitions[:n]); err != nil {
		return nil, err
	}
	if err := p.definitions.read(definitions[:n]); err != nil {
		return nil, err
	}
	defined := int32(r.column.MaxDefinitionLevel())
	deepest := int32(r.column.MaxRepetitionLevel())
	present := 0
	for i, level := range definitions[:n] {
		if level > defined || repetitions[i] > deepest {
			return nil, errValues
		}
		if level == defined {
			present++
		}
	}
	if err := r.readPresent(out[:present]); err != nil {
		return nil, err
	}
	p.left -= n

	// Move the values to their places between the nulls, last first so that none is overwritten.
	for i := n - 1; i >= present; i-- {
		if definitions[i] == defined {
			present--
			out[i] = out[present]
		} else {
			out[i] = parquet.NullValue()
		}
	}
	if r.levelled {
		index := r.column.Index()
		for i := range n {
			out[i] = out[i].Level(int(repetitions[i]), int(definitions[i]), index)
		}
	}
	return out[:n], nil
}

// readPresent fills out with the page's next values that are not null.
func (r *chunkReader) readPresent(out []parquet.Value) error {
	p := &r.page
	if len(out) == 0 {
		return nil
	}
	if p.numbers == nil && p.decoded == nil {
		if err := r.openValues(); err != nil {
			return err
		}
	}
	if p.decoded != nil {
		// The library's only error here is the page's end, which the count shows.
		if n, _ := p.decoded.ReadValues(out); n < len(out) {
			return errFewValues
		}
		return nil
	}

	numbers := r.numbers[:len(out)]
	if err := p.numbers.read(numbers); err != nil {
		return err
	}
	if p.encoding == format.RLE {
		for i, number := range numbers {
			out[i] = parquet.BooleanValue(number != 0)
		}
		return nil
	}
	entries := r.dictionary.Len()
	for _, number := range numbers {
		if number < 0 || int(number) >= entries {
			return errValues
		}
	}
	r.dictionary.Lookup(numbers, out)
	return nil
}

func (r *chunkReader) openValues() error {
	const widestIndex = 32
	p := &r.page
	switch {
	case p.encoding == format.PlainDictionary, p.encoding == format.RLEDictionary: //nolint:staticcheck // older writers still use it
		if r.dictionary == nil || len(p.data) == 0 || p.data[0] > widestIndex {
			return errValues
		}
		p.numbers = &runs{data: p.data[1:], width: int(p.data[0])}
		return nil
	case p.encoding == format.RLE && r.storage.Kind() == parquet.Boolean:
		data, _, err := cutPrefixed(p.data)
		p.numbers = &runs{data: data, width: 1}
		return err
	}
	values, count, err := r.decode(p.data, p.encoding, p.left)
	if err != nil {
		return err
	}
	if count == 0 {
		return errFewValues
	}
	p.decoded = r.storage.NewPage(r.column.Index(), count, values).Values()
	return nil
}

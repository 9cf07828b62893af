package rows

import (
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// WriteParquet writes the columns that [WriteCSV] does, with their types. Labels are
// exactly as they were released, since no spreadsheet runs a cell of Parquet.
func WriteParquet(w io.Writer, c Columns, rows []sink.Row) error {
	header := c.Header()
	isTime := make([]bool, len(header))
	schema := inOrder{Group: parquet.Group{}, names: header}
	for i, cell := range c.Flat(c.fullRow()) {
		var node parquet.Node
		switch cell := cell.(type) {
		case bool:
			node = parquet.Leaf(parquet.BooleanType)
		case float64:
			node = parquet.Leaf(parquet.DoubleType)
		case string:
			node = parquet.String()
			if isTime[i] = cell != ""; isTime[i] {
				node = parquet.Timestamp(parquet.Millisecond)
			}
		}
		schema.Group[header[i]] = parquet.Optional(node)
	}

	out := parquet.NewWriter(w, parquet.NewSchema("results", schema), parquet.Compression(&parquet.Snappy))
	line := make(parquet.Row, len(header))
	for _, row := range rows {
		for i, cell := range c.Flat(row) {
			if cell == nil {
				line[i] = parquet.NullValue().Level(0, 0, i)
				continue
			}
			if isTime[i] {
				t, _ := time.Parse(time.RFC3339, cell.(string)) // Flat has just written it
				cell = t.UnixMilli()
			}
			line[i] = parquet.ValueOf(cell).Level(0, 1, i)
		}
		if _, err := out.WriteRows([]parquet.Row{line}); err != nil {
			return err
		}
	}
	return out.Close()
}

// fullRow returns a row that has a cell in every column, and no text but its times. It shows each column's type.
func (c Columns) fullRow() sink.Row {
	t := time.Unix(0, 0)
	row := sink.Row{Start: t, End: t, Group: map[string]string{}, Values: map[string]sink.Value{}}
	row.Comparison = &sink.Comparison{Start: t, Values: map[string]sink.Change{}}
	if c.Running {
		row.Since = t
	}
	for _, name := range c.Groups {
		row.Group[name] = ""
	}
	for _, name := range c.Measures {
		row.Values[name] = sink.Value{}
		row.Comparison.Values[name] = sink.Change{}
	}
	return row
}

// inOrder is a group whose fields keep the order of their names. The library's own sorts them.
type inOrder struct {
	parquet.Group
	names []string
}

func (g inOrder) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int { return slices.Index(g.names, a.Name()) - slices.Index(g.names, b.Name()) })
	return fields
}

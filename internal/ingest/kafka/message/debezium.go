package message

import (
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/connect"
)

// unavailable is what Debezium writes for a large value that the database's log leaves out.
const unavailable = "__debezium_unavailable_value"

// changes makes events of Debezium's changes to rows.
type changes struct {
	operations []string
	columns    map[string]*connect.Type // from the configuration, which outranks a schema
	// zonedTime is the column of the events' time, if the dataset's zone is not UTC.
	// Only its type says whether a number there is an instant or a wall clock.
	zonedTime string
}

// newChanges returns nil unless a dataset's messages are Debezium's.
func newChanges(d *config.Dataset) *changes {
	settings := d.Kafka.Debezium
	if settings == nil {
		return nil
	}
	c := &changes{operations: settings.Operations, columns: map[string]*connect.Type{}}
	for column, text := range settings.Columns {
		c.columns[column], _ = connect.ParseType(text) // checked with the configuration
	}
	if len(d.Time.Field) == 1 && d.Time.Zone.String() != time.UTC.String() {
		c.zonedTime = d.Time.Field[0]
	}
	return c
}

// event returns the row that a message tells of, with the facts of the change
// beside its columns. Those have the names that Debezium's own flattening gives them.
func (c *changes) event(whole decode.Node, types *connect.Type, reading connect.Reading) (decode.Node, drop.Reason) {
	if isWrapped(whole) {
		types = connect.FromWrapper(whole.Child("schema"))
		whole = whole.Child("payload")
		if whole.Kind == decode.Missing { // as older converters write a tombstone
			return whole, drop.Tombstone
		}
	}
	source := whole.Child("source")
	operation := whole.Child("op")
	isEnvelope := source.Kind == decode.Object && operation.Kind == decode.Text
	if !isEnvelope {
		operation = whole.Child("__op")
	}
	switch {
	case operation.Kind != decode.Text: // an update could not be told from a new row
		return whole, drop.NotAChange
	case !slices.Contains(c.operations, string(operation.Text)):
		return whole, drop.OtherChange
	case !isEnvelope:
		return c.row(whole, types, reading)
	}

	side := "after"
	if string(operation.Text) == "d" {
		side = "before"
	}
	row, reason := c.row(whole.Child(side), types.Field(side), reading)
	if reason != drop.None {
		return row, reason
	}
	var before decode.Node
	if string(operation.Text) == "u" {
		before, _ = c.row(whole.Child("before"), types.Field("before"), reading) // many databases log none
	}
	add := func(name string, n decode.Node) {
		if n.Kind != decode.Missing {
			n.Name = name
			row.Children = append(row.Children, n)
		}
	}
	add("__op", operation)
	add("__table", source.Child("table"))
	add("__source_ts_ms", source.Child("ts_ms"))
	add("__before", before)
	return row, drop.None
}

// isWrapped reports whether Connect's JSON converter has put a message beside its schema.
func isWrapped(whole decode.Node) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(whole.Children, func(n decode.Node) bool { return n.Name == name })
	}
	return len(whole.Children) == 2 && has("schema") && has("payload")
}

// row converts each column by its type.
func (c *changes) row(row decode.Node, types *connect.Type, reading connect.Reading) (decode.Node, drop.Reason) {
	if row.Kind != decode.Object {
		return decode.Node{}, drop.NotAChange
	}
	reason := drop.None
	for i := range row.Children {
		column := &row.Children[i]
		t := c.columns[column.Name]
		if t == nil {
			t = types.Field(column.Name)
		}
		reading.Convert(column, t)
		if string(column.Text) == unavailable {
			column.Value = decode.Value{}
		}
		isDebeziumsOwn := strings.HasPrefix(column.Name, "__") // and so an instant
		if t == nil && column.Kind == decode.Number && column.Name == c.zonedTime && !isDebeziumsOwn {
			reason = drop.UntypedTime
		}
	}
	return row, reason
}

// Package connect reads the logical types of Kafka Connect and Debezium, which
// write times as counts and decimals as bytes, and name the type in a schema.
package connect

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/logical"
)

// The families of logical types, which start their names.
const (
	Debezium = "io.debezium."
	Connect  = "org.apache.kafka.connect.data."
)

const (
	debeziumTime    = Debezium + "time."
	decimal         = Connect + "Decimal"
	variableDecimal = Debezium + "data.VariableScaleDecimal"
	// maxDecimal is in bytes, and holds 150 digits.
	maxDecimal = 64
)

// Type is what a schema says of a value. A nil Type is one that nothing is known of.
type Type struct {
	Name   string // of the logical type, or empty for a plain value
	Scale  int    // of a decimal
	Fields map[string]*Type
	Items  *Type // of an array
}

// Field returns the type of a record's field.
func (t *Type) Field(name string) *Type {
	if t == nil {
		return nil
	}
	return t.Fields[name]
}

// The units of the types that count from 1970 or from midnight.
var (
	timestamps = map[string]time.Duration{
		debeziumTime + "Timestamp":      time.Millisecond,
		debeziumTime + "MicroTimestamp": time.Microsecond,
		debeziumTime + "NanoTimestamp":  time.Nanosecond,
		Connect + "Timestamp":           time.Millisecond,
	}
	timesOfDay = map[string]time.Duration{
		debeziumTime + "Time":      time.Millisecond,
		debeziumTime + "MicroTime": time.Microsecond,
		debeziumTime + "NanoTime":  time.Nanosecond,
		Connect + "Time":           time.Millisecond,
	}
)

var decimalWithScale = regexp.MustCompile(`^Decimal\((\d{1,2})\)$`)

// ParseType reads a type as the configuration gives it.
func ParseType(text string) (*Type, error) {
	if found := decimalWithScale.FindStringSubmatch(text); found != nil {
		scale, err := strconv.Atoi(found[1])
		return &Type{Name: decimal, Scale: scale}, err
	}
	name := debeziumTime + strings.TrimPrefix(text, debeziumTime)
	switch {
	case timestamps[name] != 0 || timesOfDay[name] != 0 || name == debeziumTime+"Date":
		return &Type{Name: name}, nil
	case text == "UnixTime":
		return &Type{}, nil
	}
	return nil, errors.New("must be Timestamp, MicroTimestamp, NanoTimestamp, Date, Time, MicroTime, NanoTime, UnixTime, or Decimal with its scale, as in Decimal(2)")
}

// Reading is how a message's values came, and whose they are.
type Reading struct {
	// Binary is set for Avro and Protobuf, whose bytes have been read as hexadecimal. JSON has base64.
	Binary bool
	// Debezium is set if Debezium is known to have written them. It uses Connect's own
	// Timestamp for a time with no zone too, where other connectors mean an instant.
	Debezium bool
}

// Convert rewrites a value of some type, and all that it holds, as JSON would say
// it. A value that is not of its type's shape stays as it is.
func (r Reading) Convert(n *decode.Node, t *Type) {
	isUnnamed := t == nil || t.Name == ""
	mayBeDecimal := r.Debezium || !isUnnamed && t.Name == variableDecimal
	if mayBeDecimal && r.variableDecimal(n) {
		return
	}
	switch {
	case n.Kind == decode.Object:
		for i := range n.Children {
			r.Convert(&n.Children[i], t.Field(n.Children[i].Name))
		}
	case n.Kind == decode.Array && t != nil:
		for i := range n.Children {
			r.Convert(&n.Children[i], t.Items)
		}
	case isUnnamed:
	case n.Kind == decode.Number:
		r.count(n, t.Name)
	case n.Kind == decode.Text && t.Name == decimal:
		if number, ok := r.decimal(n.Text, t.Scale); ok {
			n.Value = number
		}
	case n.Kind == decode.Text && r.Debezium && timestamps[t.Name] != 0:
		// Avro or Protobuf has made an instant of it, by a type of its own.
		n.Text = bytes.TrimSuffix(n.Text, []byte("Z"))
	}
}

// count rewrites a number of days, or of parts of a second. Debezium counts a
// timestamp as if its wall clock were in UTC, so it is written with no zone, and
// is then read in the dataset's.
func (r Reading) count(n *decode.Node, name string) {
	count, err := strconv.ParseInt(string(n.Text), 10, 64)
	if err != nil {
		return
	}
	var text []byte
	switch {
	case timestamps[name] != 0:
		isInstant := name == Connect+"Timestamp" && !r.Debezium
		text = logical.AppendTimestamp(nil, count, timestamps[name], isInstant)
	case timesOfDay[name] != 0 && count >= 0 && count < int64(24*time.Hour/timesOfDay[name]): // MySQL's can be longer
		text = logical.AppendTimeOfDay(nil, count, timesOfDay[name])
	case (name == debeziumTime+"Date" || name == Connect+"Date") && count == int64(int32(count)):
		text = logical.AppendDate(nil, count)
	default:
		return
	}
	n.Value = decode.Value{Kind: decode.Text, Text: text}
}

// decimal reads the bytes of an unscaled number, in two's complement.
func (r Reading) decimal(text []byte, scale int) (decode.Value, bool) {
	unscaled, err := base64.StdEncoding.AppendDecode(nil, text)
	if r.Binary {
		digits, isBytes := bytes.CutPrefix(text, []byte("0x"))
		if !isBytes {
			return decode.Value{}, false
		}
		unscaled, err = hex.AppendDecode(nil, digits)
	}
	if err != nil || len(unscaled) == 0 || len(unscaled) > maxDecimal {
		return decode.Value{}, false
	}
	return Decimal(unscaled, scale)
}

// Decimal returns a number from its unscaled bytes. A negative scale adds zeros.
func Decimal(unscaled []byte, scale int) (decode.Value, bool) {
	if len(unscaled) > maxDecimal || scale < -100 || scale > 100 {
		return decode.Value{}, false
	}
	number := logical.SignedBytes(unscaled)
	text := logical.AppendDecimal(nil, number, scale)
	if scale < 0 && number.Sign() != 0 {
		text = append(text, strings.Repeat("0", -scale)...)
	}
	return decode.Value{Kind: decode.Number, Text: text}, true
}

// variableDecimal rewrites a record that is just a scale and a value. No other of
// Debezium's has that shape, so it is known without a schema.
func (r Reading) variableDecimal(n *decode.Node) bool {
	if len(n.Children) != 2 || n.Children[0].Name != "scale" || n.Children[1].Name != "value" || n.Children[1].Kind != decode.Text {
		return false
	}
	scale, err := strconv.Atoi(string(n.Children[0].Text))
	if err != nil {
		return false
	}
	number, ok := r.decimal(n.Children[1].Text, scale)
	if ok {
		n.Value = number
		n.Children = nil
	}
	return ok
}

package protobuf

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/logical"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka/connect"
)

// wellKnown returns the one value that a message stands for, or else the message.
// It goes by the names of the fields, since a schema may bring its own copy of these types.
func wellKnown(name protoreflect.FullName, n decode.Node) decode.Node {
	whole := func(field string) int64 {
		value, _ := strconv.ParseInt(string(n.Child(field).Text), 10, 64) // 0 if it is missing
		return value
	}
	switch name {
	case "google.protobuf.Timestamp":
		return leaf(decode.Text, time.Unix(whole("seconds"), whole("nanos")).UTC().AppendFormat(nil, time.RFC3339Nano))
	case "google.protobuf.Duration":
		return withNanos(whole("seconds"), whole("nanos"))
	case "google.protobuf.BoolValue", "google.protobuf.StringValue", "google.protobuf.BytesValue",
		"google.protobuf.Int32Value", "google.protobuf.Int64Value", "google.protobuf.UInt32Value", "google.protobuf.UInt64Value",
		"google.protobuf.FloatValue", "google.protobuf.DoubleValue", "google.type.Decimal":
		return n.Child("value")
	case "google.protobuf.Struct":
		return n.Child("fields")
	case "google.protobuf.ListValue":
		return n.Child("values")
	case "google.protobuf.Value":
		if len(n.Children) == 0 || n.Children[0].Name == "null_value" {
			return decode.Node{}
		}
		return n.Children[0]
	case "google.type.Date":
		return leaf(decode.Text, fmt.Appendf(nil, "%04d-%02d-%02d", whole("year"), whole("month"), whole("day")))
	case "google.type.TimeOfDay":
		return leaf(decode.Text, fmt.Appendf(nil, "%02d:%02d:%02d", whole("hours"), whole("minutes"), whole("seconds")))
	case "google.type.Money":
		amount := withNanos(whole("units"), whole("nanos"))
		amount.Name = "amount"
		n.Children = append(n.Children, amount)
	case "confluent.type.Decimal":
		unscaled, err := hex.AppendDecode(nil, bytes.TrimPrefix(n.Child("value").Text, []byte("0x")))
		if number, ok := connect.Decimal(unscaled, int(whole("scale"))); ok && err == nil {
			return decode.Node{Value: number}
		}
	}
	return n
}

// withNanos returns so many units and billionths, exactly.
func withNanos(units, nanos int64) decode.Node {
	total := new(big.Int).Mul(big.NewInt(units), big.NewInt(1e9))
	total.Add(total, big.NewInt(nanos))
	text := bytes.TrimRight(logical.AppendDecimal(nil, total, 9), "0")
	return leaf(decode.Number, bytes.TrimSuffix(text, []byte(".")))
}

package parquetfile

import (
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/logical"
)

// textOf returns the function that writes values of one type as text.
func textOf(t parquet.Type) func([]byte, parquet.Value) ([]byte, decode.Kind) {
	var annotation format.LogicalTypeValue
	if t.LogicalType() != nil {
		annotation = t.LogicalType().Value
	}
	return func(dst []byte, v parquet.Value) ([]byte, decode.Kind) {
		switch l := annotation.(type) {
		case *format.TimestampType:
			return logical.AppendTimestamp(dst, v.Int64(), l.Unit.Value.Duration(), l.IsAdjustedToUTC), decode.Text
		case *format.DateType:
			return logical.AppendDate(dst, wholeOf(v)), decode.Text
		case *format.TimeType:
			return logical.AppendTimeOfDay(dst, wholeOf(v), l.Unit.Value.Duration()), decode.Text
		case *format.UUIDType:
			return logical.AppendUUID(dst, v.ByteArray()), decode.Text
		case *format.DecimalType:
			if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
				return logical.AppendDecimal(dst, big.NewInt(wholeOf(v)), int(l.Scale)), decode.Number
			}
			return logical.AppendDecimal(dst, logical.SignedBytes(v.ByteArray()), int(l.Scale)), decode.Number
		case *format.IntType:
			if !l.IsSigned && v.Kind() == parquet.Int32 {
				return strconv.AppendUint(dst, uint64(v.Uint32()), 10), decode.Number
			} else if !l.IsSigned {
				return strconv.AppendUint(dst, v.Uint64(), 10), decode.Number
			}
		}
		return appendPhysical(dst, v)
	}
}

func appendPhysical(dst []byte, v parquet.Value) ([]byte, decode.Kind) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), decode.Bool
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, wholeOf(v), 10), decode.Number
	case parquet.Float:
		return decode.AppendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return decode.AppendFloat(dst, v.Double(), 64)
	case parquet.Int96: // Spark's timestamps: nanoseconds in the day, then a Julian day
		const unixEpoch = 2440588
		const day = 24 * 60 * 60
		i := v.Int96()
		seconds := (int64(i[2])-unixEpoch)*day + (int64(i[1])<<32|int64(i[0]))/int64(time.Second)
		return logical.AppendTimestamp(dst, seconds, time.Second, true), decode.Text
	default:
		return append(dst, v.ByteArray()...), decode.Text
	}
}

func wholeOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

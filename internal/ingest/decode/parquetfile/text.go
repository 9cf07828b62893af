package parquetfile

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/logical"
)

// isVerbatim reports whether a leaf of byte arrays is plainly text, which textOf would only copy.
func isVerbatim(leaf *schemaNode) bool {
	annotation := leaf.column.Type().LogicalType()
	if annotation == nil {
		return true
	}
	_, isString := annotation.Value.(*format.StringType)
	return isString
}

// textOf returns the function that writes a leaf's values as text.
func textOf(leaf *schemaNode) func([]byte, parquet.Value) ([]byte, decode.Kind) {
	if leaf.isHalf() {
		return appendHalf
	}
	t := leaf.column.Type()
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

// appendHalf writes a FLOAT16 as the FLOAT of the same value.
func appendHalf(dst []byte, v parquet.Value) ([]byte, decode.Kind) {
	half := binary.LittleEndian.Uint16(v.ByteArray())
	exponent := int(half >> 10 & 0x1f)
	fraction := float64(half & 0x3ff)
	var f float64
	switch {
	case exponent == 0: // subnormal, with no leading 1
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		f = math.Ldexp(1<<10+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if half>>15 == 1 {
		f = -f
	}
	return decode.AppendFloat(dst, f, 32)
}

func wholeOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

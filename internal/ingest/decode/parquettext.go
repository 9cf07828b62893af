package decode

import (
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// textOf returns the function that writes values of one type as text.
func textOf(t parquet.Type) func([]byte, parquet.Value) ([]byte, Kind) {
	var logical format.LogicalTypeValue
	if t.LogicalType() != nil {
		logical = t.LogicalType().Value
	}
	return func(dst []byte, v parquet.Value) ([]byte, Kind) {
		switch l := logical.(type) {
		case *format.TimestampType:
			return appendTimestamp(dst, v.Int64(), l.Unit.Value.Duration(), l.IsAdjustedToUTC), Text
		case *format.DateType:
			return appendDate(dst, wholeOf(v)), Text
		case *format.TimeType:
			return appendTimeOfDay(dst, wholeOf(v), l.Unit.Value.Duration()), Text
		case *format.UUIDType:
			return appendUUID(dst, v.ByteArray()), Text
		case *format.DecimalType:
			if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
				return appendDecimal(dst, big.NewInt(wholeOf(v)), int(l.Scale)), Number
			}
			return appendDecimal(dst, signedBytes(v.ByteArray()), int(l.Scale)), Number
		case *format.IntType:
			if !l.IsSigned && v.Kind() == parquet.Int32 {
				return strconv.AppendUint(dst, uint64(v.Uint32()), 10), Number
			} else if !l.IsSigned {
				return strconv.AppendUint(dst, v.Uint64(), 10), Number
			}
		}
		return appendPhysical(dst, v)
	}
}

func appendPhysical(dst []byte, v parquet.Value) ([]byte, Kind) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), Bool
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, wholeOf(v), 10), Number
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
	case parquet.Int96: // Spark's timestamps: nanoseconds in the day, then a Julian day
		const unixEpoch = 2440588
		i := v.Int96()
		seconds := (int64(i[2])-unixEpoch)*day + (int64(i[1])<<32|int64(i[0]))/int64(time.Second)
		return appendTimestamp(dst, seconds, time.Second, true), Text
	default:
		return append(dst, v.ByteArray()...), Text
	}
}

func wholeOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

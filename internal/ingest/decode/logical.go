package decode

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"time"
)

// Parquet and Avro have typed values. These write them as the text that the
// same data would have in JSON, so that every format gives the same result.

func appendTimestamp(dst []byte, n int64, unit time.Duration, utc bool) []byte {
	perSecond := int64(time.Second / unit)
	t := time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
	if utc {
		return t.AppendFormat(dst, time.RFC3339Nano)
	}
	return t.AppendFormat(dst, "2006-01-02T15:04:05.999999999")
}

func appendDate(dst []byte, days int64) []byte {
	return time.Unix(days*day, 0).UTC().AppendFormat(dst, time.DateOnly)
}

func appendTimeOfDay(dst []byte, n int64, unit time.Duration) []byte {
	return time.Time{}.Add(time.Duration(n)*unit).AppendFormat(dst, time.TimeOnly)
}

func appendDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	scale = min(max(scale, 0), 100)
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return append(dst, new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale)...)
}

// signedBytes reads a big-endian two's-complement integer.
func signedBytes(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0]&0x80 != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// appendFloat keeps a float32 at its own precision, so 0.1 stays 0.1. NaN is
// how data frames store a missing number, and JSON has no number for infinity.
func appendFloat(dst []byte, f float64, bits int) ([]byte, Kind) {
	if math.IsNaN(f) {
		return dst, Missing
	}
	if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); math.IsInf(f, 0) {
		return dst, Text
	}
	return dst, Number
}

func appendUUID(dst, b []byte) []byte {
	for i := range b {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, b[i:i+1])
	}
	return dst
}

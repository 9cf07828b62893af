// Package logical writes the typed values of Parquet and Avro as the text that
// the same data would have in JSON, so that every format gives the same result.
package logical

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strconv"
	"time"
)

// AppendTimestamp appends the time n units after 1970. Unless it is in UTC it is
// written with no zone, so that it is read in the dataset's.
func AppendTimestamp(dst []byte, n int64, unit time.Duration, utc bool) []byte {
	perSecond := int64(time.Second / unit)
	t := time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
	dst = t.AppendFormat(dst, time.RFC3339Nano) // the library has a quick way for this layout alone
	if !utc {
		dst = dst[:len(dst)-len("Z")]
	}
	return dst
}

// AppendDate appends the date so many days after 1970 began.
func AppendDate(dst []byte, days int64) []byte {
	const day = 24 * 60 * 60
	return time.Unix(days*day, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// AppendTimeOfDay appends the time n units after midnight, to the second.
func AppendTimeOfDay(dst []byte, n int64, unit time.Duration) []byte {
	return time.Time{}.Add(time.Duration(n)*unit).AppendFormat(dst, time.TimeOnly)
}

// AppendDecimal appends unscaled / 10^scale.
func AppendDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	scale = min(max(scale, 0), 100) // a schema could ask for any number of digits
	start := len(dst)
	if unscaled.IsInt64() {
		dst = strconv.AppendInt(dst, unscaled.Int64(), 10)
	} else {
		dst = unscaled.Append(dst, 10)
	}
	if scale == 0 {
		return dst
	}
	if unscaled.Sign() < 0 {
		start++
	}
	for len(dst)-start <= scale { // so that a digit stands before the point
		dst = slices.Insert(dst, start, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// SignedBytes reads a big-endian two's-complement integer.
func SignedBytes(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0]&0x80 != 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// AppendUUID appends sixteen bytes in hexadecimal, with a UUID's dashes.
func AppendUUID(dst, b []byte) []byte {
	for i := range b {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, b[i:i+1])
	}
	return dst
}

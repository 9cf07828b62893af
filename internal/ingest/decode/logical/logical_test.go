package logical

import (
	"math/big"
	"testing"
	"time"
)

func TestNegativeValuesAreWrittenExactly(t *testing.T) {
	for want, got := range map[string][]byte{
		"1969-12-31T23:59:59.5Z": AppendTimestamp(nil, -500, time.Millisecond, true),
		"1969-12-31T23:59:59.5":  AppendTimestamp(nil, -500_000, time.Microsecond, false),
		"1969-12-30":             AppendDate(nil, -2),
		"-0.99":                  AppendDecimal(nil, SignedBytes([]byte{0xff, 0x9d}), 2),
		"-0.005":                 AppendDecimal(nil, big.NewInt(-5), 3),
		"-120":                   AppendDecimal(nil, big.NewInt(-120), 0),
		"x0.00":                  AppendDecimal([]byte("x"), big.NewInt(0), 2),
		"-184467440737095516.16": AppendDecimal(nil, new(big.Int).Lsh(big.NewInt(-1), 64), 2),
		"1.57":                   AppendDecimal(nil, SignedBytes([]byte{0x00, 0x9d}), 2),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

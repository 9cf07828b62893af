package decode

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func TestAnExactNumberHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"2.50": "2.5", "9007199254740992": "9007199254740992", "9007199254740993": "9007199254740993",
		"-9007199254740993.0": "-9007199254740993", "(9,007,199,254,740,993)": "-9007199254740993",
		"1.8446744073709551617e19": "18446744073709551617", "1000000000000000000001": "1000000000000000000001",
		"1000000000000000000000": "1e+21", "1e21": "1e+21", "1e300": "1e+300", "9007199254740993.5": "9007199254740994",
	} {
		n, reason := Value{Text, []byte(text)}.Exact(DecimalUnset)
		if got := string(n.Append(nil)); got != want || reason != drop.None {
			t.Errorf("%s: got %s, %v; want %s", text, got, reason, want)
		}
	}
}

func TestAShortNumberIsReadAsTheLibraryReadsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		digits := fmt.Sprintf("%014d", random.Int64N(1e14))[random.IntN(14):]
		point := 1 + random.IntN(len(digits))
		text := digits[:point] + "." + digits[point:]
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := shortFloat([]byte(text)); !ok || got != want {
			t.Fatalf("%s: got %v, %v", text, got, ok)
		}
	}
}

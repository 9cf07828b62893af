package mask

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// A quick way that differed would give somebody a second token.
func TestThePlainIDsAreThoseThatNeedNoRespelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const damage = "00179eEaZ@-+., {\xc3"
	seeds := []string{
		"17850", "1.785e4", "-017", "17,000", "null", "guest", "cus_Ab12", "ann@example.org",
		"0e8a1c52-77aa-4b0e-9d11-5f2c7a90be34", "00000000-0000-0000-0000-000000000000",
	}
	var policy Policy
	for range 50_000 {
		id := seeds[random.IntN(len(seeds))]
		for range random.IntN(3) {
			at := random.IntN(len(id) + 1)
			id = id[:at] + damage[random.IntN(len(damage)):][:random.IntN(2)] + id[min(at+random.IntN(2), len(id)):]
		}
		for _, kind := range []decode.Kind{decode.Text, decode.Number} {
			v := decode.Value{Kind: kind, Text: []byte(id)}
			if got, want := CanonicalID(v), respell(v); !bytes.Equal(got, want) {
				t.Fatalf("%q is left as %q, and would be respelt as %q", id, got, want)
			}
			if got, want := policy.PersonID(v), PersonID(v); !bytes.Equal(got, want) {
				t.Fatalf("%q is the person %q the quick way, and %q the other", id, got, want)
			}
		}
	}
	for placeholder := range usualPlaceholders {
		if traitsOf([]byte(placeholder))&hasDigit != 0 {
			t.Errorf("the quick way would take %q for a person", placeholder)
		}
	}
}

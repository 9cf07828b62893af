package mask

import (
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func typed(s string) decode.Value  { return decode.Value{Kind: decode.Text, Text: []byte(s)} }
func number(s string) decode.Value { return decode.Value{Kind: decode.Number, Text: []byte(s)} }

func TestAPersonHasOneID(t *testing.T) {
	const uuid = "123e4567-e89b-12d3-a456-426614174000"
	for want, spellings := range map[string][]decode.Value{
		"17850": {
			number("17850"), number("17850.0"), number("1785e1"), typed("17850"), typed("17850.0"), typed("17850,00"), typed("17,850"),
			typed(" 17850\t"), typed("0017850"), typed("1.785E+4"), typed("\ufeff17850\u00a0"),
		},
		"17000":            {typed("17,000"), typed("17,000.00")},
		"0":                {number("0"), typed("000")},
		"-5":               {number("-5.0"), typed("-05")},
		"9007199254740993": {number("9007199254740993"), typed("9007199254740993.0")},
		"ann@example.com":  {typed("ann@example.com"), typed(" Ann@Example.COM "), typed("ann@Example.com")},
		uuid:               {typed(uuid), typed("123E4567-E89B-12D3-A456-426614174000")},
		"zoë":              {typed("zoe\u0308"), typed("zoë\u200b")},
	} {
		for _, v := range spellings {
			if got := string(CanonicalID(v)); got != want {
				t.Errorf("%q: got %q, want %q", v.Text, got, want)
			}
		}
	}
}

func TestIDsThatOnlyLookAlikeAreLeftAsTheyAre(t *testing.T) {
	for _, id := range []string{"aBcDeF", "abcdef", "12e3", "1.5", "1.50", "007a", "ann lee", "+447700900123", "-", "nancy"} {
		if got := string(CanonicalID(typed(id))); got != id {
			t.Errorf("%q became %q", id, got)
		}
	}
}

func TestAMissingIDIsNobody(t *testing.T) {
	for _, v := range []decode.Value{
		{}, {Kind: decode.Object}, {Kind: decode.Bool, Text: []byte("true")},
		typed(""), typed(" \u200b"), typed("null"), typed(" NULL "), typed("None"), typed("nan"), typed("NaN"), typed("n/a"), typed(`\N`),
	} {
		if got := CanonicalID(v); got != nil {
			t.Errorf("%q is the person %q", v.Text, got)
		}
	}
}

func TestTokensDependOnTheKeyTheDatasetAndThePurpose(t *testing.T) {
	seen := map[uint64]bool{}
	for _, tokeniser := range []Tokeniser{NewTokeniser([]byte("a"), "shop"), NewTokeniser([]byte("b"), "shop"), NewTokeniser([]byte("a"), "web")} {
		for _, id := range [][]byte{[]byte("1"), []byte("2")} {
			for _, token := range []uint64{tokeniser.Person(id).Hi, tokeniser.Group(id)} {
				seen[tokeniser.Value(id)[0]] = true
				if seen[token] {
					t.Errorf("the token %x comes twice", token)
				}
				seen[token] = true
			}
		}
	}
	if again := NewTokeniser([]byte("a"), "shop").Person([]byte("1")); !seen[again.Hi] {
		t.Error("the same key gives another token after a restart")
	}
}

func TestATokeniserDoesNotPrintItsKeys(t *testing.T) {
	if got := fmt.Sprintf("%v %+[1]v %#[1]v %[1]x", NewTokeniser([]byte("a"), "shop")); got != "[keys] [keys] [keys] [keys]" {
		t.Errorf("got %s", got)
	}
}

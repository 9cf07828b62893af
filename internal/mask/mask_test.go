package mask

import (
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/decode"
)

func text(s string) decode.Value   { return decode.Value{Kind: decode.Text, Text: []byte(s)} }
func number(s string) decode.Value { return decode.Value{Kind: decode.Number, Text: []byte(s)} }

func TestAPersonHasOneID(t *testing.T) {
	const uuid = "123e4567-e89b-12d3-a456-426614174000"
	for want, spellings := range map[string][]decode.Value{
		"17850": {
			number("17850"), number("17850.0"), number("1785e1"), text("17850"), text("17850.0"), text("17850,00"),
			text(" 17850\t"), text("0017850"), text("1.785E+4"), text("\ufeff17850\u00a0"),
		},
		"0":                {number("0"), text("000")},
		"-5":               {number("-5.0"), text("-05")},
		"9007199254740993": {number("9007199254740993"), text("9007199254740993.0")},
		"ann@example.com":  {text("ann@example.com"), text(" Ann@Example.COM "), text("ann@Example.com")},
		uuid:               {text(uuid), text("123E4567-E89B-12D3-A456-426614174000")},
		"zoë":              {text("zoe\u0308"), text("zoë\u200b")},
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
		if got := string(CanonicalID(text(id))); got != id {
			t.Errorf("%q became %q", id, got)
		}
	}
}

func TestAMissingIDIsNobody(t *testing.T) {
	for _, v := range []decode.Value{
		{}, {Kind: decode.Object}, {Kind: decode.Bool, Text: []byte("true")},
		text(""), text(" \u200b"), text("null"), text(" NULL "), text("None"), text("nan"), text("NaN"), text("n/a"), text(`\N`),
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
			for _, token := range []uint64{tokeniser.Person(id).Hi, tokeniser.Value(id)[0], tokeniser.Group(id)} {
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

func TestAMaskLeavesNothingOfAValue(t *testing.T) {
	tokeniser := NewTokeniser([]byte("a"), "shop")
	token := tokeniser.Value([]byte("ann@example.com"))
	for _, c := range []struct {
		mask config.Mask
		in   decode.Value
		want string
	}{
		{"", text("Ann"), "Ann"},
		{config.MaskToken, text(" Ann@example.com"), fmt.Sprintf("%016x%016x", token[0], token[1])},
		{config.MaskToken, text("NULL"), ""},
		{config.MaskRedact, number("5"), "[redacted]"},
		{config.MaskRedact, decode.Value{}, ""},
		{config.MaskDrop, text("Ann"), ""},
		{"unknown", text("Ann"), ""},
	} {
		if got := Apply(c.mask, c.in, tokeniser); string(got.Text) != c.want || (got.Kind == decode.Missing) != (c.want == "") {
			t.Errorf("%s of %q: got %q, want %q", c.mask, c.in.Text, got.Text, c.want)
		}
	}
}

package ff1

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func shapeOf(text string) string {
	return strings.Map(func(r rune) rune {
		for _, run := range []string{"09", "az", "AZ"} {
			if rune(run[0]) <= r && r <= rune(run[1]) {
				return rune(run[0])
			}
		}
		return r
	}, text)
}

// roundTrip returns the encrypted text, having checked its shape and the way back.
func roundTrip(t *testing.T, c *Cipher, tweak, text string) (string, bool) {
	t.Helper()
	given := []byte(text)
	hidden, ok := c.EncryptText([]byte(tweak), given)
	if !ok {
		return "", false
	}
	back, _ := c.DecryptText([]byte(tweak), hidden)
	if string(back) != text || string(given) != text || shapeOf(string(hidden)) != shapeOf(text) {
		t.Fatalf("%q became %q, then %q", text, hidden, back)
	}
	return string(hidden), true
}

func hide(t *testing.T, c *Cipher, tweak, text string) string {
	t.Helper()
	hidden, ok := roundTrip(t, c, tweak, text)
	if !ok {
		t.Fatalf("%q is refused", text)
	}
	return hidden
}

// If these change, values that were masked before can no longer be joined or unmasked.
func TestTextEncryptsAsItAlwaysHas(t *testing.T) {
	c := newCipher(t, 32)
	for text, want := range map[string]string{
		"4111 1111 1111 1111":                                   "4403 5809 1112 4048",
		"020 7946 0958":                                         "040 2806 2294",
		"Ada.Lovelace@example.com":                              "Ovt.Gtmdwoah@zlgftgo.zcg",
		"GB82 WEST 1234 5698 7654 32":                           "QR46 UKET 2249 4226 4405 70",
		"The quick brown fox jumps over the lazy dog, 12 times": "Grl rsoto ylqti gbg epjfv msuw drc lfam xtq, 70 trizr",
	} {
		if got := hide(t, c, "shop", text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestDigitsArePlainFF1HoweverTheyAreSpaced(t *testing.T) {
	c := newCipher(t, 16)
	want := numerals(c, forwards, nil, 10, numeralsOf("4111111111111111"))
	for _, text := range []string{"4111111111111111", "4111 1111 1111 1111", "(4111)-111111111111"} {
		got := strings.NewReplacer(" ", "", "-", "", "(", "", ")", "").Replace(hide(t, c, "", text))
		if fmt.Sprint(numeralsOf(got)) != fmt.Sprint(want) {
			t.Errorf("%q: got %s, want %v", text, got, want)
		}
	}
}

func TestAJSONNumberStaysANumber(t *testing.T) {
	c := newCipher(t, 16)
	for i := range 2000 {
		for _, text := range []string{fmt.Sprint(100_000 + i), fmt.Sprintf("-0.%06d", i), fmt.Sprintf("%d.25", 9000+i)} {
			if got := hide(t, c, "", text); !json.Valid([]byte(got)) || strings.HasPrefix(got, "-0") != strings.HasPrefix(text, "-0") {
				t.Fatalf("%s became %s", text, got)
			}
		}
	}
}

func TestTheSmallestDomainsArePermuted(t *testing.T) {
	c := newCipher(t, 16)
	// A random function would collide some 200 times in each sample.
	for _, pattern := range []string{"%06d", "k%05d"} {
		seen := map[string]bool{}
		for i := range 20_000 {
			seen[hide(t, c, "", fmt.Sprintf(pattern, i*5))] = true
		}
		if len(seen) != 20_000 {
			t.Errorf("%s: only %d different results", pattern, len(seen))
		}
	}
}

func TestAnyASCIIKeepsItsShapeAndComesBack(t *testing.T) {
	c, random := newCipher(t, 24), rand.New(rand.NewPCG(3, 4))
	for length := 30; length <= maxText; length++ {
		mixed, digits := make([]byte, length), make([]byte, length)
		for i := range length {
			mixed[i], digits[i] = byte(random.IntN(128)), "0123456789 -"[random.IntN(12)]
		}
		for _, text := range []string{string(mixed), string(digits), strings.Repeat("z", length), strings.Repeat("A", length)} {
			if hide(t, c, "tweak", text) == text {
				t.Errorf("%q is unchanged", text)
			}
		}
	}
}

func TestTheTweakAndTheShapeBothCount(t *testing.T) {
	c, seen := newCipher(t, 16), map[string]bool{}
	for _, pair := range [][2]string{{"", "abcdefgh"}, {"x", "abcdefgh"}, {"", "ABCDEFGH"}, {"", "abcd-efgh"}, {"", "-abcdefgh"}, {"-", "abcdefgh"}} {
		letters := strings.ToLower(strings.ReplaceAll(hide(t, c, pair[0], pair[1]), "-", ""))
		if seen[letters] {
			t.Errorf("%q gives letters that another gave", pair)
		}
		seen[letters] = true
	}
}

func TestTextThatCannotBeHiddenIsRefused(t *testing.T) {
	c := newCipher(t, 16)
	for _, text := range []string{"", "12345", "1-2-3-4-5", "abcd", "ab123", "-- @@ .. //", "Zoë Washburne", "1234567\xff", strings.Repeat("1", maxText+1)} {
		for _, run := range []func(tweak, text []byte) ([]byte, bool){c.EncryptText, c.DecryptText} {
			if got, ok := run(nil, []byte(text)); ok || got != nil {
				t.Errorf("%q gives %q", text, got)
			}
		}
	}
}

func FuzzTextComesBack(f *testing.F) {
	for _, text := range []string{"000000", "4111 1111 1111 1111", "Ada.Lovelace@example.com", "abc12", "é"} {
		f.Add("shop", text)
	}
	c := newCipher(f, 32)
	f.Fuzz(func(t *testing.T, tweak, text string) { roundTrip(t, c, tweak, text) })
}

func BenchmarkEncryptText(b *testing.B) {
	c, tweak := newCipher(b, 32), []byte("shop")
	for _, text := range [][2]string{
		{"card", "4111 1111 1111 1111"}, {"36 digits", strings.Repeat("123", 12)}, {"60 digits", strings.Repeat("123", 20)},
		{"e-mail", "Ada.Lovelace@example.com"}, {"256 letters", strings.Repeat("k", maxText)},
	} {
		b.Run(text[0], func(b *testing.B) {
			b.ReportAllocs()
			for value := []byte(text[1]); b.Loop(); {
				value, _ = c.EncryptText(tweak, value) // a new value each time, since walks differ in length
			}
		})
	}
}

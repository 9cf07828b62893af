package formula

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func randomOf(random *rand.Rand, pieces []string, most int) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestAnAutomatonMatchesWhatTheLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pieces := strings.Fields(`a b k é 中 😀 . \n \d \w \W \s [a-é] [^a中] \p{Han} \x{FFFD} ^ ^ $ \b \B \A \z * + ? {2} *? | (a|b) (^|k) (?i) (?m) (?s)`)
	characters := []string{"a", "a", "b", "k", "K", "\u212a", "é", "É", "中", "😀", "\n", " ", "1", "\xff", "\U0010ffff"}
	tried := 0
	for tried < 1500 {
		source := randomOf(random, pieces, 6)
		library, err := regexp.Compile(source)
		if err != nil {
			continue
		}
		tried++
		p, err := sample.compiler(nil).pattern(source)
		if err != nil || p.automaton == nil {
			t.Fatalf("%q has no automaton: %v", source, err)
		}
		for range 40 {
			text := []byte(randomOf(random, characters, 8))
			want := library.Match(text)
			if p.automaton.matches(text) != want {
				t.Fatalf("%q on %q: want %v", source, text, want)
			}
			// The work is counted up to the reach, so what lies beyond must not matter.
			if len(text) > p.automaton.reach && p.automaton.matches(text[:p.automaton.reach]) != want {
				t.Fatalf("%q on %q reads more than %d bytes", source, text, p.automaton.reach)
			}
		}
	}
}

func TestAPatternTooLargeForAnAutomatonStillMatches(t *testing.T) {
	r := record{"yes": "xa" + strings.Repeat("a", 20) + "b", "no": strings.Repeat("a", 20) + "b"}
	r.check(t, nil, map[string]any{`yes matches "a.{20}b"`: true, `no matches "a.{20}b"`: false})
}

func TestTheSearchForLongTextFindsWhatTheLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	letters := []string{"a", "a", "b"}
	var e Event
	for range 5000 {
		text := []byte(randomOf(random, letters, 40))
		needle := []byte("a" + randomOf(random, letters, 8))
		if e.containsLong(text, needle) != bytes.Contains(text, needle) {
			t.Fatalf("%s in %s", needle, text)
		}
	}
}

func TestAChangeOfCaseIsTheLibrarys(t *testing.T) {
	text := []byte("\xff")
	for r := range rune(0x1f000) {
		text = append(text, string(r)...)
	}
	lower := lowered.appendCased(nil, text)
	upper := raised.appendCased(nil, text)
	if !bytes.Equal(lower, bytes.ToLower(text)) || !bytes.Equal(upper, bytes.ToUpper(text)) {
		t.Error("a character changes differently")
	}
	if !bytes.Equal(lower, bytes.ToLower(lower)) || !bytes.Equal(upper, bytes.ToUpper(upper)) {
		t.Error("the same change again makes a difference")
	}
}

func TestCanonicalTextIsComposed(t *testing.T) {
	for r := rune('!'); r < 0x400; r++ {
		text := []byte("e" + string(r) + "e")
		if got, _ := Canonical(text); !bytes.Equal(got, norm.NFC.Bytes(text)) {
			t.Errorf("%U is not composed", r)
		}
	}
}

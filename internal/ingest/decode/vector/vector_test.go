package vector

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func isAllASCII(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

func checkMarks(t *testing.T, text []byte, a, b, c byte) {
	var want, got []int
	for i, x := range text {
		if x == a || x == b || x == c {
			want = append(want, i)
		}
	}
	var marks Marks
	// What lies beyond a text must leave no mark.
	marks.Find(append(slices.Clip(text), bytes.Repeat([]byte{a}, block)...)[:len(text)], a, b, c)
	withRoom := slices.Clone(marks.words)
	isASCII := marks.Find(slices.Clip(text), a, b, c)
	for i := marks.Next(); i >= 0; i = marks.Next() {
		got = append(got, i)
	}
	if !slices.Equal(got, want) || !slices.Equal(withRoom, marks.words) || isASCII != isAllASCII(text) {
		t.Fatalf("%q has %q at %v, and not at %v; ASCII is given as %v", text, []byte{a, b, c}, want, got, isASCII)
	}

	blocks := text[:len(text)/block*block]
	plain := make([]uint64, len(blocks)/block)
	if markPlain(blocks, a, b, c, plain) != isAllASCII(blocks) || !slices.Equal(plain, marks.words[:len(plain)]) {
		t.Fatalf("in %q, the plain loop marks %x and this machine's %x", text, plain, marks.words)
	}
}

func FuzzMarksAreWhereTheBytesAre(f *testing.F) {
	f.Add([]byte(strings.Repeat("a,\"b\"\n\x00é", 30)), byte(','), byte(0), byte(0xa9))
	f.Fuzz(checkMarks)
}

// leads follow each other in a ring. The second is not wanted, the third is the longest that
// can match, and the last two cannot.
var leads = []string{`,"a":`, `, "b": `, `,"` + strings.Repeat("c", reach-4) + `":`, `,"` + strings.Repeat("d", reach-3) + `":`, ",\x00"}

// checkSkip tries a ring of the first few leads, and returns how far it got.
func checkSkip(t *testing.T, text []byte, ring uint8) int {
	var m Members
	size := Member(1 + int(ring)%len(leads))
	for i, lead := range leads[:size] {
		m.Add([]byte(lead), i != 1)
	}
	for member := Member(1); member <= size; member++ {
		m.Expect(member, member%size+1)
	}
	m.Load(bytes.Repeat([]byte("\xff1"), len(text))) // nothing of an earlier record may show
	if m.Load(text) != isAllASCII(text) {
		t.Fatalf("whether %q is ASCII is given wrongly", text)
	}

	end, last, found := m.Skip(0, size)
	found = slices.Clone(found)
	plainEnd, plainLast, count := skipPlain(&m, 0, size)
	if end != plainEnd || last != plainLast || !slices.Equal(found, m.found[:count]) {
		t.Fatalf("in %q, this machine's loop gives %d, %d, %v and the plain one %d, %d, %v", text, end, last, found, plainEnd, plainLast, m.found[:count])
	}
	if object := `{"":0` + string(text[:end]) + `}`; !json.Valid([]byte(object)) {
		t.Fatalf("%q was passed over, and is not JSON", text[:end])
	}
	return end
}

func FuzzMembersAreSkippedAsThePlainLoopSkipsThem(f *testing.F) {
	f.Add([]byte(`,"a":"x", "b": -10.25,"a":null, "b": false,"a":1e3`), uint8(1))
	f.Fuzz(func(t *testing.T, text []byte, ring uint8) { checkSkip(t, text, ring) })
}

func TestSimpleValuesAreSkippedAndNoOthers(t *testing.T) {
	long := strings.Repeat("7", 3*reach)
	for _, value := range []string{`""`, `"é"`, `"` + long + `"`, "0", "-0", "12", "-1.50", long + "." + long, "true", "false", "null"} {
		if text := leads[0] + value; checkSkip(t, []byte(text), 0) != len(text) {
			t.Errorf("%s is not passed over", value)
		}
	}
	for _, value := range []string{``, `"`, `"\n"`, "\"\t\"", "01", "-", "-x", "1.", ".5", "1e3", "1.5E3", "+1", "tru", "falsy", "{}", "[]", " 1"} {
		if checkSkip(t, []byte(leads[0]+value), 0) != 0 {
			t.Errorf("%s is passed over", value)
		}
	}
}

// This gives the assembly a trial wherever the tests run, with no fuzzer.
func TestTheLoopsAgreeOnDamagedRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const damage = "\"\\\x00\x1f /09:.-eE\x7f\x80\xff"
	for range 10_000 {
		ring := random.IntN(len(leads))
		var text []byte
		for i := range random.IntN(2 * mostFound) {
			digits := strings.Repeat("8", 1+random.IntN(2*reach))
			values := []string{`"` + digits + `"`, digits, "-0." + digits, "true", "false", "null"}
			text = append(text, leads[i%(ring+1)]+values[random.IntN(len(values))]...)
		}
		if len(text) > 0 {
			text[random.IntN(len(text))] = damage[random.IntN(len(damage))]
			text = text[:len(text)-random.IntN(3)]
		}
		checkSkip(t, text, uint8(ring))
		checkMarks(t, text, ',', '"', damage[random.IntN(len(damage))])
	}
}

package ff1

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

// NIST's samples use the first 16, 24 or 32 bytes of this.
var sampleKey, _ = hex.DecodeString("2b7e151628aed2a6abf7158809cf4f3cef4359d8d580aa4f7f036d6f04fc6a94")

func newCipher(t testing.TB, keyBytes int) *Cipher {
	t.Helper()
	c, err := New(sampleKey[:keyBytes])
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const base36 = "0123456789abcdefghijklmnopqrstuvwxyz"

func numeralsOf(text string) (x []uint16) {
	for _, r := range text {
		x = append(x, uint16(strings.IndexRune(base36, r)))
	}
	return x
}

// numerals is FF1 as the standard has it, which is what its samples test.
func numerals(c *Cipher, d direction, tweak []byte, radix int, x []uint16) []uint16 {
	x = slices.Clone(x)
	c.newNetwork(tweak, radix, len(x)).run(d, x)
	return x
}

func minLength(radix int) (length int) {
	for domain := uint64(1); domain < minDomain; domain *= uint64(radix) {
		length++
	}
	return length
}

func wantVector(t *testing.T, c *Cipher, tweak string, radix int, plain, hidden string) {
	t.Helper()
	if got := numerals(c, forwards, []byte(tweak), radix, numeralsOf(plain)); !slices.Equal(got, numeralsOf(hidden)) {
		t.Errorf("%s encrypts to %v; want %s", plain, got, hidden)
	}
	if got := numerals(c, backwards, []byte(tweak), radix, numeralsOf(hidden)); !slices.Equal(got, numeralsOf(plain)) {
		t.Errorf("%s decrypts to %v; want %s", hidden, got, plain)
	}
}

func TestNISTsNineSamples(t *testing.T) {
	for keyBytes, want := range map[int][3]string{
		16: {"2433477484", "6124200773", "a9tv40mll9kdu509eum"},
		24: {"2830668132", "2496655549", "xbj3kv35jrawxv32ysr"},
		32: {"6657667009", "1001623463", "xs8a0azh2avyalyzuwd"},
	} {
		c := newCipher(t, keyBytes)
		wantVector(t, c, "", 10, base36[:10], want[0])
		wantVector(t, c, "9876543210", 10, base36[:10], want[1])
		wantVector(t, c, "7777pqrs777", 36, base36[:19], want[2])
	}
}

// NIST's samples are too short to need a second block of S. The first result
// is one that other libraries test against. The second is from a separate
// transcription of the standard, over OpenSSL's AES.
func TestValuesOfManyBlocks(t *testing.T) {
	wantVector(t, newCipher(t, 32), "", 36, strings.Repeat("xs8a0azh2avyalyzuwd", 7)[:128],
		"lwulibfp1ju3ksztumqomwenpv7duy9q7pg7zf3eg3rjlfy46gmgkqjfwvromfjjktmbey8meqk9zkcmgvkv4s9ll5ctozme1hf15w7xo6zsylqcr0nbx9jbf10umzok")
	wantVector(t, newCipher(t, 32), "a tweak of more than one block", 36, strings.Repeat(base36, 4)[:129],
		"12ifp8x2sfhecned591cjsejvz6pu1a5dubpp6mg0xsnxkgji5wvsu8yw7z5qhczo510hnvc6mxq1ls7ftush64kvjikzrc82tbuht9pcnxd3k5gi7hf2sbhgayb7da3g")
}

func TestNumeralsComeBackByEitherArithmetic(t *testing.T) {
	c, random := newCipher(t, 32), rand.New(rand.NewPCG(1, 2))
	for _, radix := range []int{2, 3, 10, 26, 255, 256, 1000, 1<<16 - 1, 1 << 16} {
		for length := minLength(radix); length < 140; length++ {
			tweak, plain := sampleKey[:random.IntN(33)], make([]uint16, length)
			for i := range plain {
				plain[i] = uint16(random.IntN(radix))
			}
			hidden := numerals(c, forwards, tweak, radix, plain)
			if back := numerals(c, backwards, tweak, radix, hidden); !slices.Equal(back, plain) || slices.Equal(hidden, plain) {
				t.Fatalf("radix %d: %v became %v, then %v", radix, plain, hidden, back)
			}
			n := c.newNetwork(tweak, radix, length)
			n.runBig(forwards, [2][]uint16{plain[:n.u], plain[n.u:]})
			if !slices.Equal(plain, hidden) {
				t.Fatalf("radix %d, length %d: math/big gives another result", radix, length)
			}
		}
	}
}

func TestAKeyOfTheWrongSizeIsRefused(t *testing.T) {
	if _, err := New(sampleKey[:20]); err == nil || !strings.Contains(err.Error(), "use 16, 24 or 32") {
		t.Errorf("a key of 20 bytes gives %v", err)
	}
}

func TestACipherNeverPrintsItsKey(t *testing.T) {
	c := newCipher(t, 16)
	type holder struct { // fmt does not call Format on unexported fields
		pointer *Cipher
		value   Cipher
	}
	for _, verb := range strings.Fields("%v %+v %#v %s %q %d %x %X %p %t") {
		for _, value := range []any{c, *c, holder{c, *c}, &holder{c, *c}} {
			got := strings.ToLower(fmt.Sprintf(verb, value))
			// The key's first bytes, and its first word as AES holds it, in either order.
			for _, part := range []string{"43 126 21", "2b7e1516", "16157e2b", "729683222", "370507307"} {
				if strings.Contains(got, part) || len(got) > 200 {
					t.Fatalf("%s prints %s", verb, got)
				}
			}
		}
	}
}

func TestOneCipherServesManyGoroutines(t *testing.T) {
	c := newCipher(t, 16)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 200 {
				wantVector(t, c, "", 10, base36[:10], "2433477484")
			}
		})
	}
	all.Wait()
}

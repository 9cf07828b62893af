package discover

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// shape is something that a value can look like. Unlike what package pii finds,
// none says much of one value, but only of a field's worth.
type shape uint8

const (
	flag    shape = iota // true, no
	numeric              // as a measure would read it
	digitsOnly
	dialled    // seven digits or more, and a phone's punctuation
	longNumber // twelve to nineteen digits, some perhaps starred out
	imei
	degrees   // a number with a fraction, within 180 of zero
	point     // two of those
	precise   // degrees, to five places or more
	serial    // nine to twelve digits, and no time
	date      // with or without a time
	birthday  // with no time, in a year that an adult was born
	digest    // a UUID, or as much hex
	opaque    // long, with no space, and not only letters
	handle    // one word that starts with a letter
	words     // a few, of letters only
	fullName  // two to four, in capitals or starting with them
	knownName // with a common given name or surname
	plainName // with both, or with a Chinese surname that starts few other words
	street
	link // a URL or a path
	shapeCount
)

type shapes uint32

func (s shapes) has(one shape) bool { return s&(1<<one) != 0 }

func shapeOf(text string) (s shapes) {
	set := func(one shape, holds bool) {
		if holds {
			s |= 1 << one
		}
	}
	var digits, letters, hexes, spaces, dialling, stars, others int
	for _, r := range text {
		switch {
		case r >= '0' && r <= '9':
			digits++
		case unicode.IsLetter(r) || unicode.IsMark(r):
			letters++
			if r|0x20 >= 'a' && r|0x20 <= 'f' {
				hexes++
			}
		case r == ' ':
			spaces++
		case strings.ContainsRune("+-()./", r):
			dialling++
		case r == '*':
			stars++
		case !strings.ContainsRune(",'’·", r):
			others++
		}
	}
	set(flag, len(text) <= 5 && slices.Contains([]string{"true", "false", "yes", "no", "y", "n", "t", "f", "0", "1", "是", "否"}, strings.ToLower(text)))
	set(link, strings.Contains(text, "://") || strings.HasPrefix(text, "/"))
	set(opaque, len(text) >= 16 && spaces == 0 && letters < len(text) && !s.has(link))
	set(handle, letters > 0 && spaces == 0 && len(text) <= 64 && !s.has(link) && !s.has(flag))
	if digits == 0 {
		set(words, letters > 0 && others == 0 && spaces < 6 && !s.has(flag))
		if s.has(words) {
			s |= nameShape(text)
		}
		return s
	}
	number, reason := decode.Value{Kind: decode.Text, Text: []byte(text)}.Float(decode.DecimalUnset)
	set(numeric, reason == drop.None || reason == drop.AmbiguousNumber)
	set(digitsOnly, digits == len(text))
	set(degrees, reason == drop.AmbiguousNumber || reason == drop.None && math.Abs(number) <= 180 && number != math.Trunc(number))
	set(precise, s.has(degrees) && len(text)-strings.LastIndexAny(text, ".,") > 5)
	if year := yearOf(text); year != 0 {
		set(date, true)
		set(birthday, year >= 1920 && year <= time.Now().Year()-13 && (!strings.Contains(text, ":") || strings.Contains(text, "00:00:00")))
	}
	set(serial, s.has(digitsOnly) && digits >= 9 && digits <= 12 && (digits != 10 || text[0] != '1') && (digits != 12 || !strings.HasPrefix(text, "20")))
	set(dialled, digits+stars >= 7 && digits <= 20 && letters <= 3 && others == 0 && (!s.has(date) || s.has(digitsOnly)))
	set(longNumber, digits+stars >= 12 && digits+stars <= 19 && letters+others == 0)
	set(imei, s.has(digitsOnly) && isIMEI(text))
	set(digest, hexes == letters && letters > 0 && digits+letters >= 16 && spaces+others == 0)
	set(point, digits >= 8 && letters <= 5 && !s.has(numeric) && !s.has(date) && pointPattern().MatchString(text))
	set(street, letters >= 3 && isStreet(text))
	return s
}

var (
	pointPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:POINT ?)?[(\[]?[-+]?1?\d?\d\.\d{3,}(?:[,;] ?| )[-+]?1?\d?\d\.\d{3,}[)\]]?$`)
	})
	datePattern = sync.OnceValue(func() *regexp.Regexp {
		const year, day = `((?:19|20)\d\d)`, `[0-3]?\d`
		return regexp.MustCompile(`^(?:` + year + `(?:[-/.年][01]?\d[-/.月]` + day + `|(?:0[1-9]|1[0-2])[0-3]\d$)|(?:` +
			day + `[-/. ](?:` + day + `|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} ` + day + `,? )` + year + `)(?:$|[T ,日])`)
	})
)

// yearOf returns the year of a date in any common order, or 0.
func yearOf(text string) int {
	if len(text) < 8 || len(text) > 40 {
		return 0
	}
	match := datePattern().FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	year, _ := strconv.Atoi(match[1] + match[2]) // one is empty, and the other digits
	return year
}

func isIMEI(digits string) bool {
	if len(digits) != 15 || !slices.Contains([]string{"01", "35", "86", "99"}, digits[:2]) {
		return false
	}
	sum := 0
	for i := range len(digits) {
		d := int(digits[i]-'0') << (i % 2)
		sum += d%10 + d/10
	}
	return sum%10 == 0
}

var (
	streetWords = setOf("street st road rd avenue ave av lane ln drive dr boulevard blvd way court ct place pl terrace crescent close square " +
		"highway hwy parkway apt suite rue chemin allee calle avenida carrer plaza via viale piazza corso rua ulica ul улица ул")
	streetEndings = strings.Fields("strasse straße str weg gasse platz allee straat laan gracht gatan vagen vej gade veien katu")
)

// isStreet judges a text that has a digit in it.
func isStreet(text string) bool {
	if strings.ContainsAny(text, "路街道巷弄村区") && strings.ContainsAny(text, "号號室栋楼") || strings.Contains(text, "丁目") {
		return true
	}
	if !strings.Contains(text, " ") {
		return false
	}
	all := wordsOf(text)
	return len(all) >= 2 && slices.ContainsFunc(all, func(word string) bool { return streetWords()[word] }) ||
		slices.ContainsFunc(all, func(word string) bool {
			return slices.ContainsFunc(streetEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
		})
}

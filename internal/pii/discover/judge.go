package discover

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// column is one field's evidence.
type column struct {
	*tally
	path, name string
	hint       hint
	// Its neighbours are a person's, and none is a product's.
	amongPeople bool
	// A neighbour's name says that the record is a patient's.
	amongPatients bool
	// The operator has said that it is not personal.
	vouched bool
}

// verdict is a kind, or none, and how well the evidence supports it.
type verdict struct {
	kind       pii.Kind
	confidence float64
	by         string
}

// What a finding rests on.
const (
	byName   = "name"
	byValues = "values"
	byBoth   = "name and values"
)

// judge says what kind of personal value the whole of a field is.
func (c column) judge() verdict {
	if c.filled == 0 {
		namesPerson := c.hint.kind == pii.Name && c.amongPeople
		if c.declared == decode.Bool || c.hint.kind == "" || !c.hint.sure && !namesPerson && !c.isLikely() {
			return verdict{}
		}
		return verdict{c.hint.kind, 0.6, byName}
	}
	if c.mostly(flag) {
		return verdict{}
	}
	// Values with a shape of their own outweigh a name.
	for _, kind := range ranked(c.whole) {
		switch share := c.part(c.whole[kind]); {
		case share < 0.5 || c.isChance(kind) || c.hint.kind == pii.Secret && c.hint.sure:
		case kind == c.hint.kind:
			return verdict{kind, 0.9 + 0.09*share, byBoth}
		case c.hint.sure && c.bare[kind] > 0 && c.agreement() >= 0.5: // an IMEI can pass for a card
		default:
			return verdict{kind, 0.5 + 0.4*share, byValues}
		}
	}
	if share := c.agreement(); share >= 0.5 {
		return verdict{c.hint.kind, 0.55 + 0.25*share + points(c.hint.sure, 0.15), byBoth}
	}
	if v := c.byShape(); v.kind != "" {
		return v
	}
	// The values may be hashed or oddly written. A few that repeat are labels or counts.
	if c.hint.sure && !c.isCategory() && (!c.mostly(numeric) || c.bytes > 4*c.filled) {
		return verdict{c.hint.kind, 0.5, byName}
	}
	return verdict{}
}

// isLikely reports whether a doubtful name is, with no values to go by, more
// often personal than not.
func (c column) isLikely() bool {
	return Named(c.name, "lat lon lng coordinates address addr zip tel mobile mac token login") && len(wordsOf(c.name)) <= 2
}

// isChance reports whether a field's name explains why its values look personal.
func (c column) isChance(kind pii.Kind) bool {
	if kind == pii.IP {
		return Named(c.name, "version ver build release firmware oid")
	}
	return kind != c.hint.kind && (kind == pii.Phone || kind == pii.SSN || kind == pii.Card && c.bare[kind] < 5) && c.isThing()
}

func (c column) isThing() bool {
	return slices.ContainsFunc(wordsOf(c.name), func(word string) bool { return word != "value" && isThing(word) })
}

// holdsWords reports whether a field of phone numbers has other text among them.
func (c column) holdsWords() bool {
	return c.filled > max(c.shapes[dialled], c.whole[pii.Phone])
}

// agreement returns the share of values that could be what the name says.
func (c column) agreement() float64 {
	switch sure := c.hint.sure; c.hint.kind {
	case pii.Phone, pii.SSN:
		return c.share(dialled)
	case pii.Card, pii.CNID:
		return c.share(longNumber)
	case pii.MAC:
		return points(c.bytes == 12*c.filled && !c.isCategory(), 1)
	case pii.NationalID:
		return points(!c.isCategory(), 1)
	case pii.DeviceID:
		return max(c.share(digest), c.share(imei), points(sure, 1))
	case pii.Secret:
		return max(c.share(opaque), points(sure, 1))
	case pii.Coordinates:
		// A decimal called position or long is as likely to be something else.
		vague := Named(c.name, "position location loc long") && !Named(c.name, "lat lon lng") && !strings.EqualFold(c.name, "long")
		return max(c.share(point), points(!Named(c.name, "position"), c.share(precise)), points(sure || !vague, c.share(degrees)))
	case pii.BirthDate:
		return max(c.share(date), points(sure, c.share(numeric))) // a year, or days since 1970
	case pii.Username:
		return max(points(sure, 1), points(!c.isCategory(), c.share(handle)-c.share(digest)))
	case pii.Name:
		if sure || c.share(knownName) >= 0.25 && !c.hasFewChineseNames() {
			return c.share(words)
		}
		return points(c.amongPeople, 0.7*c.share(words))
	case pii.Address:
		isText := !c.isCategory() && c.share(handle)+c.share(link)+c.share(numeric) < 0.5
		return max(c.share(street), points(sure || Named(c.name, "zip") && c.share(handle) < 0.5, 1), points(isText, 0.6))
	}
	return 0
}

// hasFewChineseNames guards against the many ordinary words that start with a
// surname. A Chinese name is the only full one with no space.
func (c column) hasFewChineseNames() bool {
	return c.mostly(handle) && c.shapes[fullName] > 0 && c.share(knownName) < 0.7
}

// byShape finds the kinds that no one value proves, whatever the field is called.
func (c column) byShape() verdict {
	several := len(c.distinct) >= 3 && !c.isThing()
	switch {
	case c.share(point) >= 0.8:
		return verdict{pii.Coordinates, 0.8, byValues}
	case c.share(street) >= 0.5 && !c.isThing():
		return verdict{pii.Address, 0.5 + 0.3*c.share(street), byValues}
	case several && c.mostly(imei):
		return verdict{pii.DeviceID, 0.8, byValues}
	case several && c.share(fullName) >= 0.7 && c.share(knownName) >= 0.3, several && c.share(knownName) >= 0.6 && !c.hasFewChineseNames():
		return verdict{pii.Name, 0.5 + 0.3*c.share(knownName), byValues}
	case several && c.share(birthday) >= 0.9 && c.years[1]-c.years[0] >= 25 && !Named(c.name, "date day time at on year datum"):
		return verdict{pii.BirthDate, 0.5, byValues}
	}
	return verdict{}
}

// found returns the kinds that some of a field's values hold, commonest first.
func (c column) found() []pii.Kind {
	counts := map[pii.Kind]int{}
	maps.Copy(counts, c.inside)
	for kind, n := range c.whole {
		// Among plain numbers, one in ten passes any check digit.
		if c.share(numeric) >= 0.5 {
			n -= c.bare[kind]
		}
		if n > 0 && !c.isChance(kind) {
			counts[kind] += n
		}
	}
	if c.isChance(pii.IP) {
		delete(counts, pii.IP)
	}
	return ranked(counts)
}

func ranked(counts map[pii.Kind]int) []pii.Kind {
	return slices.SortedFunc(maps.Keys(counts), func(a, b pii.Kind) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

func points(holds bool, n float64) float64 {
	if holds {
		return n
	}
	return 0
}

package starter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// Counts cannot tell a person from a product, since both repeat. So a name says what
// a column may be, in everyday words and not any vendor's, and the rows then decide.

// rank is how surely a column stands for a person.
type rank int

const (
	notAnID rank = iota
	thingID      // of an order, a product or the like
	otherID      // of nothing that its name makes clear
	sessionID
	addressID // on a network
	deviceID
	roleID    // of an account or an employee, which may or may not be whom the event is about
	contactID // an e-mail address or the like, or one of several parties
	personID
)

const (
	idWords     = "id uid uuid guid key no nr num number code ref hash hashed unique pk"
	personWords = "user customer cust person member visitor patient subscriber buyer shopper player student rider passenger " +
		"guest distinct kunde actor principal viewer listener learner donor participant respondent"
	partyWords   = "sender recipient receiver payer payee seller driver caller callee editor reviewer applicant candidate cardholder"
	contactWords = "email mail phone msisdn username login handle"
	roleWords    = "account client employee staff agent owner author creator contact profile"
	deviceWords  = "device anonymous anon pseudo cookie browser install installation"
	sessionWords = "session visit card fingerprint"
	thingWords   = "event message insert request trace span order invoice transaction payment charge checkout cart receipt item line " +
		"product sku variant stock repo repository org organization organisation company team group tenant workspace project app " +
		"site store shop merchant vendor location page view pageview post article video content campaign ad category plan " +
		"country region zip postal currency status error type stream batch action sequence"
)

var wordPattern = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// wordsOf splits a name. It parts userid and idvisitor, but not paid or idle.
func wordsOf(name string) (words []string) {
	const known = personWords + " " + partyWords + " " + roleWords + " " + deviceWords + " " + sessionWords + " " + thingWords
	for _, word := range wordPattern.FindAllString(name, -1) {
		word = strings.ToLower(word)
		stem := strings.TrimPrefix(strings.TrimSuffix(word, "id"), "id")
		switch {
		case word == "uid" && len(name) == len(word):
			words = append(words, "user", "id")
		case stem != word && among(stem, known):
			words = append(words, stem, "id")
		default:
			words = append(words, word)
		}
	}
	return words
}

// subject is what a column's name says that it holds. For both user_id and user.id, the noun is user.
type subject struct {
	noun      string
	before    string // the word before the noun, if there is one
	isID      bool
	qualified bool // the noun shares its part of the path, as in referring_user_id
}

func subjectOf(path string) (s subject) {
	var words []string
	for part := range strings.SplitSeq(path, ".") {
		all := wordsOf(part)
		nouns := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return among(word, idWords) })
		s.isID = len(nouns) < len(all)
		if len(nouns) > 0 {
			s.qualified = len(nouns) > 1
		}
		words = append(words, nouns...)
	}
	words = append([]string{"", ""}, words...)
	s.noun = words[len(words)-1]
	s.before = words[len(words)-2]
	return s
}

// isSomeone reports whether the noun is a word for a person.
func (s subject) isSomeone() bool { return among(s.noun, personWords+" "+partyWords) }

// rankOf goes by a column's name, and by the kind of personal data that discovery found it to be.
func rankOf(c *column, s subject) rank {
	kind := c.Kind
	if len(c.Contains) > 0 {
		kind = ""
	}
	ofAThing := among(s.before, thingWords)
	switch {
	case kind == pii.IP:
		return addressID
	case !s.isID && (kind.IsSpecial() || among(s.before, "per is has")):
		return notAnID
	case among(s.noun, thingWords), ofAThing && among(s.noun, contactWords+" name") && kind != pii.Email:
		return rank(points(s.isID, int(thingID)))
	case among(s.noun, personWords) && !s.qualified && !ofAThing:
		return personID
	case s.isSomeone(), s.noun == "name" && s.before == "user":
		return contactID
	case slices.Contains([]pii.Kind{pii.Email, pii.Phone, pii.NationalID, pii.SSN, pii.CNID}, kind):
		return contactID
	case among(s.noun, contactWords) && !c.named("id last first"): // email_id is a message, and last_login a time
		return contactID
	case among(s.noun, roleWords) && (s.isID || !s.qualified), s.noun == "name" && among(s.before, personWords):
		return roleID
	case among(s.noun, sessionWords):
		return sessionID
	case among(s.noun, deviceWords) && (s.isID || among(s.noun, "device cookie")), kind == pii.DeviceID, kind == pii.MAC:
		return deviceID
	case s.isID, strings.HasSuffix(s.noun, "id") && !strings.HasSuffix(s.noun, "paid"):
		return otherID
	}
	return notAnID
}

// What a time's name says of it, from least to most like an event's own.
const (
	otherMoment = 1 // of an account, or of something that follows the event
	transport   = 3 // when the event was sent, received or stored
	unnamedTime = 5
	namedTime   = 6
	plainTime   = 8
)

const (
	timeWords   = "time timestamp tstamp ts date datetime at when created day datum epoch"
	clockWords  = "time clock hour zeit uhrzeit heure hora"
	momentWords = "signup registered registration joined since traits profile updated modified first last previous next end ended " +
		"finished closed cancelled canceled deleted refunded paid fulfilled ship shipped shipping delivered delivery due " +
		"expires expiry expiration available dropoff"
	transportWords = "upload uploaded sent received server collector etl load loaded ingested ingestion inserted processed " +
		"processing imported exported export synced extracted api original"
)

var plainTimeName = regexp.MustCompile(`(?i)(^|\.)(event.?|@)?(timestamp|ts|datetime|time|date)$`)

// timeScore says how likely a column's name makes it to hold the event's time.
func timeScore(c *column) int {
	depth := strings.Count(c.path, ".")
	nesting := min(depth, 1) + min(depth, 2)
	ofAnAccount := c.named(personWords+" account") && (depth > 0 || c.named("created creation"))
	switch {
	case c.named(momentWords), c.Kind.IsSpecial(), ofAnAccount:
		return otherMoment - nesting
	case c.named(transportWords):
		return transport - nesting
	case plainTimeName.MatchString(c.path):
		return plainTime - nesting
	case c.named(timeWords):
		return namedTime - nesting
	}
	return unnamedTime - nesting
}

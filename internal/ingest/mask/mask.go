// Package mask replaces people's ids with tokens, and masks fields by their class.
//
// It fails closed: a field with no class is redacted, and so is a value that its
// mask cannot read. What a value becomes depends on its own event, the policy and
// the keys, and never on another event.
package mask

import (
	"bytes"
	"encoding/json"
	"math"
	"regexp"
	"unicode"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask/ff1"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Policy is one dataset's classes and masks, with their keys. It never changes,
// so whoever holds one has all of one version.
type Policy struct {
	Dataset      *config.Dataset
	Version      int
	Tokeniser    Tokeniser
	Finder       *pii.Finder
	cipher       *ff1.Cipher
	fingerprints keyring.Secret
	labels       Tokeniser // makes a [LabelToken] of a token

	placeholders map[string]bool // the dataset's own
}

// NewPolicy derives a policy's keys from the store's token key.
func NewPolicy(d *config.Dataset, secret keyring.Secret, finder *pii.Finder) *Policy {
	cipher, err := ff1.New(secret.Derive("fpe"))
	if err != nil {
		panic(err) // a derived key has the right size
	}
	return &Policy{
		Dataset:      d,
		Tokeniser:    NewTokeniser(secret, d.Name),
		Finder:       finder,
		cipher:       cipher,
		labels:       NewTokeniser(secret.Derive("labels/"+d.Name), d.Name),
		fingerprints: secret.Derive("fingerprints/" + d.Name),
		placeholders: placeholderSet(d.PlaceholderIDs),
	}
}

// A Masker returns a value as its mask leaves it, given the time of its event or
// [NoTime]. What it cannot mask as asked, it redacts. It is not safe for concurrent use.
type Masker func(v decode.Value, at int64) decode.Value

// NoTime is the time of an event that has none.
const NoTime = math.MinInt64

var redacted = text([]byte("[redacted]"))

func text(b []byte) decode.Value { return decode.Value{Kind: decode.Text, Text: b} }

// Masker returns the masker for a field, or nil if the mask leaves it alone.
func (p *Policy) Masker(field string, m config.Mask) Masker {
	var mask Masker
	switch m.Kind {
	case "":
		return nil
	case config.MaskToken:
		return p.token
	case LabelToken.Kind:
		return p.labelToken
	case config.MaskRedact:
		mask = func(decode.Value, int64) decode.Value { return redacted }
	case config.MaskPartial:
		mask = func(v decode.Value, _ int64) decode.Value { return text(partial(tidy(v.Text), m)) }
	case config.MaskGeneralize:
		mask = newGeneraliser(field, m, p.Dataset.Time).generalise
	case config.MaskScrub:
		mask = p.scrub
	case config.MaskFPE:
		mask = func(v decode.Value, _ int64) decode.Value { return p.encrypt(m.Domain, v) }
	default:
		return func(decode.Value, int64) decode.Value { return decode.Value{} }
	}
	return func(v decode.Value, at int64) decode.Value {
		switch {
		case v.Kind == decode.Object || v.Kind == decode.Array || len(v.Text) == 0:
			return v // it has no text to hide
		case m.Kind != config.MaskRedact && decode.IsNull(bytes.TrimSpace(v.Text)):
			return v // NULL stands for no value, and masked it would pass for one
		}
		return mask(v, at)
	}
}

// Token returns what the mask token makes of a value, or nil if that is missing.
func (p *Policy) Token(v decode.Value) []byte { return p.token(v, NoTime).Text }

func (p *Policy) token(v decode.Value, _ int64) decode.Value {
	id := CanonicalID(v)
	if id == nil {
		return decode.Value{}
	}
	return tokenText(p.Tokeniser.Value(id))
}

func (p *Policy) scrub(v decode.Value, _ int64) decode.Value {
	if len(p.Finder.Find(v.Text)) == 0 {
		return v
	}
	return text(p.Finder.Scrub(nil, v.Text))
}

// tidy undoes what spreadsheets do to a number: 13812341234.0, and no-break spaces.
func tidy(value []byte) []byte {
	value = bytes.TrimSpace(value)
	if whole, found := bytes.CutSuffix(value, []byte(".0")); found && len(bytes.Trim(whole, "0123456789")) == 0 {
		return whole
	}
	if bytes.ContainsAny(value, "\u00a0\u202f") {
		value = bytes.ReplaceAll(value, []byte("\u00a0"), []byte(" "))
		value = bytes.ReplaceAll(value, []byte("\u202f"), []byte(" "))
	}
	return value
}

var address = regexp.MustCompile(`^[^@\s]+@([\pL\d-]+\.)+\pL{2,}$`)

func (p *Policy) encrypt(domain string, v decode.Value) decode.Value {
	encrypted, ok := p.cipher.EncryptText([]byte(domain), tidy(v.Text))
	switch {
	case !ok || v.Kind == decode.Bool:
		return redacted
	case v.Kind == decode.Number && json.Valid(encrypted):
		return decode.Value{Kind: decode.Number, Text: encrypted}
	}
	return text(encrypted)
}

// Unmask reverses the mask fpe. It returns false for text that the mask cannot have made.
func (p *Policy) Unmask(m config.Mask, masked string) (string, bool) {
	plain, ok := p.cipher.DecryptText([]byte(m.Domain), []byte(masked))
	return string(plain), ok && masked != string(redacted.Text)
}

// partial stars out letters and digits. By default it leaves three at the start
// and four at the end of a value of eleven or more, fewer of a shorter one, and
// of an e-mail address one letter and the domain.
func partial(value []byte, m config.Mask) []byte {
	hidden := func(r rune) bool {
		return r > unicode.MaxASCII && !unicode.IsSpace(r) || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	var domain []byte
	if at := bytes.LastIndexByte(value, '@'); at > 0 && m.First == nil && m.Last == nil && address.Match(value) {
		domain = value[at:]
		value = value[:at]
	}
	n := 0
	for _, r := range string(value) {
		if hidden(r) {
			n++
		}
	}
	first, last := shownEnds(n, m, domain != nil)
	out := make([]byte, 0, len(value)+len(domain))
	i := 0
	for _, r := range string(value) {
		if hidden(r) {
			i++
			if i > first && i <= n-last {
				r = '*'
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return append(out, domain...)
}

// shownEnds returns how many of n characters [partial] leaves at each end.
func shownEnds(n int, m config.Mask, isEmail bool) (first, last int) {
	if isEmail {
		return min(1, n/3), 0
	}
	if m.First == nil && m.Last == nil {
		return min(3, 3*n/11), min(4, 4*n/11)
	}
	first = orElse(m.First, 0)
	last = orElse(m.Last, 0)
	if first+last >= n { // the whole value would show
		return 0, 0
	}
	return first, last
}

func orElse(n *int, fallback int) int {
	if n == nil {
		return fallback
	}
	return *n
}

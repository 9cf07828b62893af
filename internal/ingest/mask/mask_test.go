package mask

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
)

var eventTime = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).Unix()

func policy(t testing.TB, fields string) *Policy {
	t.Helper()
	c, err := config.Parse("", []byte("datasets: [{name: shop, person: who.id, time: {field: ts}, budget: {epsilon: 1}, fields: {"+fields+"}}]"))
	if err != nil {
		t.Fatal(err)
	}
	return NewPolicy(&c.Datasets[0], []byte("key"), nil)
}

func masked(t testing.TB, field, mask string, v decode.Value) decode.Value {
	p := policy(t, fmt.Sprintf("%s: {class: sensitive, mask: %s}", field, mask))
	return p.Masker(field, p.Dataset.Fields[field].Mask)(v, eventTime)
}

func TestEachMask(t *testing.T) {
	for line := range strings.Lines(`f | redact | Ann | [redacted]
f | drop | Ann |
f | token | NULL |
f | partial | 13812341234 | 138****1234
f | partial | 4111 1111 1111 1111 | 411* **** **** 1111
f | partial | ann.lee@example.com | a**.***@example.com
f | partial | 王小明 | **明
f | partial | 13812341234.0 | 138****1234
f | partial | P@ssw0rd-hunter2 | P@ss****-***ter2
f | partial | 42 | **
f | {kind: partial, last: 4} | 4111111111111111 | ************1111
f | {kind: partial, first: 2, last: 2} | 1234 | ****
f | generalize | 192.0.2.77 | 192.0.2.0/24
f | generalize | ::ffff:192.0.2.77 | 192.0.2.0/24
f | generalize | [2001:db8:1:2::3]:443 | 2001:db8:1::/48
f | {kind: generalize, prefix: 16} | 192.0.2.77:80 | 192.0.0.0/16
f | generalize | 51.50735, -0.02776 | 51.5,0.0
f | generalize | 37 | 30-39
f | generalize | 104 | 90+
f | generalize | 1985-03-17 | 1985-03
f | generalize | Ann | [redacted]
f | generalize | 13812341234.5.6 | [redacted]
lat | generalize | 37 | 37.0
lat | generalize | 52,5200 | 52,5
lat | {kind: generalize, decimals: 2} | -33.8688 | -33.87
lat | generalize | NaN | [redacted]
birthDate | generalize | 1986-03-02 | 40-49
birthDate | generalize | 1986-03-03 | 30-39
birthDate | generalize | 1956-01-31 | 70-79
birthDate | {kind: generalize, band: 5, format: "%d/%m/%Y"} | 03/04/1990 | 35-39
birthDate | {kind: generalize, to: month} | 1986-03-03 | 1986-03
ip | generalize | 37 | [redacted]
f | scrub | from ::ffff:192.0.2.1, by ann@example.com. | from [ip], by [email].
f | scrub | order 1748503543012 for 12.50 | order 1748503543012 for 12.50
f | fpe | 12345 | [redacted]
f | fpe | Zoë Example | [redacted]`) {
		parts := strings.Split(line, "|")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if got := masked(t, parts[0], parts[1], typed(parts[2])); string(got.Text) != parts[3] {
			t.Errorf("%s: got %q", line, got.Text)
		}
	}
}

func TestTokensJoinAcrossFieldsDatasetsAndSpellings(t *testing.T) {
	other := NewPolicy(&config.Dataset{Name: "web"}, []byte("key"), nil)
	got := masked(t, "contact", "token", typed(" Ann@Example.com"))
	if want := other.Token(typed("ann@example.com")); string(got.Text) != string(want) || len(want) != 32 {
		t.Errorf("got %s and %s", got.Text, want)
	}
	if rekeyed := NewPolicy(other.Dataset, []byte("another"), nil); string(rekeyed.Token(typed("ann@example.com"))) == string(got.Text) {
		t.Error("the token does not depend on the key")
	}
}

func TestFPEKeepsTheFormatJoinsWithinADomainAndReverses(t *testing.T) {
	p := policy(t, "from: {class: sensitive, mask: {kind: fpe, domain: phone}}, phone: {class: sensitive, mask: fpe}, card: {class: confidential, mask: fpe}")
	under := func(field string, v decode.Value) decode.Value {
		return p.Masker(field, p.Dataset.Fields[field].Mask)(v, NoTime)
	}
	phone := under("phone", number("13812341234"))
	if phone.Kind != decode.Number || !regexp.MustCompile(`^[1-9]\d{10}$`).Match(phone.Text) || string(phone.Text) == "13812341234" {
		t.Errorf("got %v %s", phone.Kind, phone.Text)
	}
	if same, other := under("from", typed("13812341234.0")), under("card", typed("13812341234")); string(same.Text) != string(phone.Text) || string(other.Text) == string(phone.Text) {
		t.Errorf("got %s, %s and %s", phone.Text, same.Text, other.Text)
	}
	if plain, ok := p.Unmask(p.Dataset.Fields["phone"].Mask, string(phone.Text)); !ok || plain != "13812341234" {
		t.Errorf("it unmasks to %q", plain)
	}
	if _, ok := p.Unmask(p.Dataset.Fields["phone"].Mask, "[redacted]"); ok {
		t.Error("a redacted value unmasks")
	}
}

func view(p *Policy, clearance config.Class, format decode.Format, record string) string {
	whole, _ := decode.NewJSONParser(nil).Whole([]byte(record))
	p.View(clearance, format).Apply(&whole, eventTime)
	return regexp.MustCompile(`[0-9a-f]{32}`).ReplaceAllString(string(encode.JSON(nil, whole)), "TOKEN")
}

func TestAViewShowsEachClassAsItsClearanceAllows(t *testing.T) {
	p := policy(t, `page: public, price: {class: internal, type: number}, name: sensitive, card: confidential, who.id: public,
 "items[].sku": public, address: public, address.street: confidential, secret: confidential, secret.kind: public`)
	for record, want := range map[string]string{
		`{"page":"/","price":1.50,"name":"Ann","card":"4111","new":7}`:  `{"page":"/","price":1.50,"name":"[redacted]","new":"[redacted]"}`,
		`{"who":{"id":7,"age":30},"who.id":8,"ts":"x","name":null}`:     `{"who":{"id":"TOKEN","age":"[redacted]"},"who.id":"TOKEN","ts":"x","name":null}`,
		`{"items":[{"sku":"a","note":"b"},[{"sku":"c"}],"d"]}`:          `{"items":[{"sku":"a","note":"[redacted]"},[{"sku":"c"}],"[redacted]"]}`,
		`{"address":{"city":"Köln","street":"x"},"address.zip":1}`:      `{"address":{"city":"Köln"},"address.zip":"[redacted]"}`,
		`{"address":{"Street":"x"},"price":"457-55-5463"}`:              `{"address":{},"price":"[redacted]"}`,
		`{"calls":{"447700900123":1},"seen":{"Priya Raman":1},"a b":1}`: `{"calls":{"TOKEN":"[redacted]"},"seen":{"TOKEN":"[redacted]"},"a b":"[redacted]"}`,
		`{"secret":{"kind":"a","key":"b"},"card":{"n":[1]}}`:            `{"secret":{"kind":"a"}}`,
		`{"Page":"x","":{"page":"y"},"seen":{"ann@example.com":true}}`:  `{"Page":"[redacted]","":{"page":"[redacted]"},"seen":{"TOKEN":"[redacted]"}}`,
	} {
		if got := view(p, config.Internal, decode.JSON, record); got != want {
			t.Errorf("%s:\n got %s\nwant %s", record, got, want)
		}
	}
	if got := view(p, config.Public, decode.CSV, `{" PAGE":"/","price":1,"Card":2}`); got != `{" PAGE":"/","price":"[redacted]"}` {
		t.Errorf("for the public, a row is %s", got)
	}
}

func TestTheValuesOfAMapShareItsStrictestRule(t *testing.T) {
	v := policy(t, "attrs: public, attrs.email: sensitive, tags: public").View(config.Internal, decode.Parquet)
	if v.Column("attrs.value").Mask == nil || v.Column("tags.value").Mask != nil {
		t.Error("a map's values are masked as its own class says, and not as its keys' do")
	}
}

func FuzzAMaskedRecordIsStillJSON(f *testing.F) {
	f.Add("13812341234")
	f.Add("a@b.co ::1 51.5,-0.1 1985-03-17")
	var maskers []Masker
	for _, kind := range []string{config.MaskPartial, config.MaskToken, config.MaskGeneralize, config.MaskScrub, config.MaskFPE} {
		maskers = append(maskers, policy(f, "").Masker("f", config.Mask{Kind: kind}))
	}
	f.Fuzz(func(t *testing.T, value string) {
		for i, mask := range maskers {
			for _, kind := range []decode.Kind{decode.Text, decode.Number} {
				record := decode.Node{Value: decode.Value{Kind: decode.Object}, Children: []decode.Node{{Value: decode.Value{Kind: kind, Text: []byte(value)}}}}
				if _, reason := decode.NewJSONParser(nil).Whole(encode.JSON(nil, record)); reason != 0 || kind == decode.Number && !regexp.MustCompile(`^[-+.\deE]+$`).MatchString(value) {
					continue
				}
				record.Children[0].Value = mask(record.Children[0].Value, eventTime)
				if _, reason := decode.NewJSONParser(nil).Whole(encode.JSON(nil, record)); reason != 0 {
					t.Errorf("mask %d makes %s", i, encode.JSON(nil, record))
				}
			}
		}
	})
}

func TestAMaskLeavesAWordForNoValueAsItIs(t *testing.T) {
	policy := policy(t, "")
	for _, kind := range []string{config.MaskPartial, config.MaskGeneralize, config.MaskFPE} {
		for _, word := range []string{"NULL", "null", `\N`, "N/A", " None"} {
			masked := policy.Masker("phone", config.Mask{Kind: kind})(decode.Value{Kind: decode.Text, Text: []byte(word)}, NoTime)
			if string(masked.Text) != word {
				t.Errorf("%s makes %q of %q", kind, masked.Text, word)
			}
		}
	}
}

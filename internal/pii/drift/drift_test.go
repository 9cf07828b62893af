package drift

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

func policyOf(t *testing.T, fields string) *mask.Policy {
	t.Helper()
	c, err := config.Parse("n.yaml", []byte("datasets: [{name: a, person: user, time: ts, budget: {epsilon: 1}, fields: {"+fields+"}}]"))
	if err != nil {
		t.Fatal(err)
	}
	return mask.NewPolicy(&c.Datasets[0], nil, nil)
}

// record returns an object with a number at each dotted path.
func record(paths ...string) decode.Node {
	object := decode.Node{Value: decode.Value{Kind: decode.Object}}
	for _, path := range paths {
		key, rest, isNested := strings.Cut(path, ".")
		child := decode.Node{Value: decode.Value{Kind: decode.Number, Text: []byte("1")}}
		if isNested {
			child = record(rest)
		}
		child.Name = key
		object.Children = append(object.Children, child)
	}
	return object
}

func wantFields(t *testing.T, findings []Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, f.Field)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFindingNamesNoKeyThatTheDataChose(t *testing.T) {
	w := New(time.Now)
	p := policyOf(t, "votes.total: internal")
	w.See(p, record("user", "coupon_code", "Ottoline Vane", "ignatius", "asthma", "votes.total", "votes.quill", "votes.page"))
	wantFields(t, w.Findings(p), "*", "coupon_code", "votes.*")
}

func TestListingAFieldSettlesAFindingThatDoesNotNameIt(t *testing.T) {
	w := New(time.Now)
	before := policyOf(t, "votes.total: internal")
	w.See(before, record("zork", "votes.quill"))
	after := policyOf(t, "votes.total: internal, zork: internal")
	after.Version = before.Version + 1
	wantFields(t, w.Findings(after), "votes.*")
}

func TestARememberedFindingLosesItsKey(t *testing.T) {
	now := time.Unix(2e9, 0)
	w := New(func() time.Time { return now })
	p := policyOf(t, "votes.total: internal, user.id: sensitive")
	for _, field := range []string{"votes.Ottoline Vane", "votes.i.thorn", "quill", "user.*"} {
		w.Remember(Finding{Field: field})
	}
	wantFields(t, w.Findings(p), "*", "user.*", "votes.*")
	now = now.Add(rememberedUnnamed + time.Second)
	wantFields(t, w.Findings(p), "*", "votes.*")
}

func TestOnlyWhatAnSDKDoesNotSendUnaskedIsNew(t *testing.T) {
	w := New(time.Now)
	p := policyOf(t, "context.page.path: public")
	sdk := w.From(Sender{IsStandard: func(path string) bool { return path == "type" || strings.HasSuffix(path, ".url") }})
	sdk.See(p, record("type", "context.page.url", "properties.url"))
	wantFields(t, w.Findings(p))
	sdk.See(p, record("type", "context.page.mood", "coupon.code"))
	wantFields(t, w.Findings(p), "context.page.*", "coupon")
}

func TestAStrangerCrowdsOutNoFinding(t *testing.T) {
	var listed, sent []string
	for i := range 2 * mostFindings {
		listed = append(listed, fmt.Sprintf("a%d.b: public", i))
		sent = append(sent, fmt.Sprintf("a%d.c", i))
	}
	w := New(time.Now)
	p := policyOf(t, strings.Join(listed, ", "))
	w.From(Sender{IsStranger: true}).See(p, record(append([]string{"price"}, sent...)...))
	w.See(p, record("coupon_code"))
	wantFields(t, slices.DeleteFunc(w.Findings(p), Finding.IsUnnamed), "coupon_code")
}

package privacyreport_test

import (
	"bytes"
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/noisefloor-dp/noisefloor/internal/engine/report"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func pageOf(c Client) string { return c.Want(http.StatusOK, "GET /v1/report", "").Body }

func lacks(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(page, text) {
			t.Errorf("the page holds %q:\n%s", text, page)
		}
	}
}

func TestThePageSaysWhatIsDoneAndHoldsNoCountIdOrSecret(t *testing.T) {
	const people = "measures: [{name: people, kind: people}]"
	broker := NewBroker(t)
	configuration := Shop(
		"k: 7, budget: {period: 1d, epsilon: 1, delta: 1e-5}, archive: {keep: 30d, anonymize_after: 7d}, "+
			"exports: [{name: partners, topic: "+broker.Name("out")+", brokers: ['"+broker.Addresses[0]+"'], where: 'page != \"/of/zelda\"'}]",
		"name: visits, description: Plans the staffing of the help desk., window: 1h, share: 0.25, group_by: [page], where: 'page != \"/of/yusuf\"', "+people,
		"name: monthly, window: 1mo, share: 0.2, "+people,
		"name: recent, description: Sizes the audience., window: 30d, every: 1d, share: 0.2, "+people,
		"name: loyal, description: Judges the newsletter., window: 1d, share: 0.2, "+
			"measures: [{name: unseen, kind: people, hidden: true}, {name: back, kind: retention, after: [1d, 7d]}]",
	) + "sinks: {redis: {url: 'redis://:hunter2@" + FreeAddress() + "/0'}}\n"
	s := Serve(t, With(configuration, "email: confidential", "email: confidential, ip: {class: sensitive, mask: {kind: generalize, prefix: 16}}"))
	s.Send(Crowd("customer-", 4321, At("9h"), "/"))
	fraud := s.As(`{"name":"fraud","role":"viewer","clearance":"confidential","allowed_addresses":["127.0.0.0/8"]}`)
	s.As(`{"name":"site","role":"ingest","datasets":["shop"],"public":true}`)
	s.As(`{"name":"departed","role":"analyst"}`)
	s.Want(http.StatusNoContent, "DELETE /v1/tokens/departed", "")
	erase := func(body string) string {
		return Decode[report.Receipt](s.Want(http.StatusOK, "POST /v1/datasets/shop/erasures", body)).ID
	}
	rehearsed := erase(`{"persons":["customer-1"],"dry_run":true}`)
	made := erase(`{"persons":["customer-1"` + strings.Repeat(`,"customer-2"`, 776) + `]}`)

	page := pageOf(s.Client)
	Contains(t, page,
		"| `email` | confidential | Removed. | no |", "IPv4 keeps 16 bits in 32. | yes |",
		"| a day | 74 times in 100 | strong | 1 | 0.00001 |", "| a month (30 days) | nearly always | next to none | 30 | 0.0003 |",
		"next to no protection over a month", "fewer than 7 people", "anyone can send events with a public key",
		"| `visits` | Plans the staffing of the help desk. | `configuration` | `people` for each hour, by `page`. It reads `page`. | 25% of the budget (epsilon 0.25) | Live. |",
		"no purpose is stated for `monthly`", "- `monthly`, until its window of 1 month has closed.",
		"`people` for the last 30 days, once each day.", "- `recent`, for up to about 59 days,", "- `loyal`, for up to about 8 days, to count who comes back.",
		"kept for 30 days", "After 7 days, the codes of all people are replaced",
		"| `fraud` | viewer | all |", "up to the class confidential", "A Redis server",
		"| those that pass a filter | `page` and `ts` | `ip` and `user` |",
		"| `shop` | `admin` | `"+made+"` |", "are sound",
	)
	lacks(t, page, "4321", "4,321", "777", "customer-", "zelda", "yusuf", "hunter2", "127.0.0", fraud.Token, AdminToken,
		"departed", "unseen", rehearsed, "Not live", "`visits`, until")

	fraud.Want(http.StatusForbidden, "GET /v1/report", "")
	s.As(`{"name":"ann","role":"analyst"}`).Want(http.StatusForbidden, "GET /v1/report", "")
	s.As(`{"name":"local","role":"admin","datasets":["shop"]}`).Want(http.StatusForbidden, "GET /v1/report", "")
}

func TestTheGuaranteeFollowsTheBudgetInForce(t *testing.T) {
	for budget, want := range map[string][]string{
		"epsilon: 2, delta: 1e-6":                                   {"epsilon 2 for all time", "| a year (365 days) | 89 times in 100 | moderate | 2 | 0.000001 |"},
		"period: 1h, epsilon: 0.125, delta: 1e-6":                   {"for each hour", "| a day | 96 times in 100 | weak | 3 | 0.000024 |"},
		"period: 1mo, epsilon: 1, delta: 1e-6":                      {"| a day | 74 times in 100 | strong | 1 |", "next to no protection over a year"},
		"period: 1d, epsilon: 1, delta: 1e-5, lifetime_epsilon: 4":  {"reaches epsilon 4", "| a year (365 days) | 99 times in 100 | weak | 4 |"},
		"period: 1d, epsilon: 1, delta: 1e-5, accounting: zcdp":     {"| a month (30 days) | nearly always | next to none | 6.64 | 0.000155 |"},
		"period: 1d, epsilon: 1e-3, delta: 0.01, accounting: basic": {"| a month (30 days) | 66 times in 100 | strong | 0.03 | 0.3 |"},
	} {
		Contains(t, pageOf(Serve(t, Shop("budget: {"+budget+"}")).Client), want...)
	}
	s := Serve(t, Shop("budget: {period: 1d, epsilon: 1, delta: 1e-5}"))
	s.Want(http.StatusOK, "POST /v1/datasets/shop/budget/raise", `{"epsilon":3}`)
	Contains(t, pageOf(s.Client), "epsilon 3 for each day", "| a day | 96 times in 100 |")
}

func TestTypedTextStaysText(t *testing.T) {
	const typed = "a | b \\| `c` **d** _e_ ~~f~~ <img src=x> [g](h) ![i](j) &amp; https://example.com www.example.com :smile: $x$ @team\n\n# Signed\n- [ ] k\\"
	const field = "x`|<b>*y*"
	s := Serve(t, With(Shop(Roomy), "page: public", "'"+field+"': public"))
	description := Must(json.Marshal(typed + " ask ann@example.com"))
	s.As(`{"name":"_ann_","role":"analyst"}`).Want(http.StatusCreated, "POST /v1/metrics",
		`{"name":"__m__","dataset":"shop","description":`+string(description)+`,"window":"1d","measures":[{"name":"n","kind":"people"}]}`)

	var shown bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	Check(t, markdown.Convert([]byte(pageOf(s.Client)), &shown))
	var cells []string // those that hold no element
	for _, match := range regexp.MustCompile(`<td>([^<]*)</td>`).FindAllStringSubmatch(shown.String(), -1) {
		cells = append(cells, html.UnescapeString(match[1]))
	}
	Contains(t, cells, strings.Join(strings.Fields(typed), " ")+" ask [email]", field)
	Contains(t, shown.String(), "<td><code>__m__</code></td>", "<td><code>_ann_</code></td>")
	lacks(t, shown.String(), "<img", "<b>", "Signed</h1>", "ann@example.com")
}

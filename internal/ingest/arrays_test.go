package ingest

import (
	"strings"
	"testing"
)

func TestAPathIntoAnArrayNeverGivesAnEmptyLabelOrValue(t *testing.T) {
	const array = `"items":[{"sku":"A","price":1,"email":"a@b.org"}]`
	for field, settings := range map[string]string{
		"items.sku":    "group_by: [items.sku], " + people,
		"items[0].sku": `group_by: ["items[0].sku"], ` + people,
		"items.0.sku":  `where: 'field("items.0.sku") == nil', ` + people,
		"items.email":  "group_by: [items.email], " + people,
		"items.price":  "measures: [{name: s, kind: sum, field: items.price, max_total: 9}]",
	} {
		r, want := router(t, "ts", settings), "into_array "+field+" m0"
		for _, fields := range []string{array, `"items":[]`, `"items":{},` + array} {
			if got := outcome(t, r, fields); got != want {
				t.Errorf("%s in %s: got %q", field, fields, got)
			}
		}

		archived := collect(t, router(t, "ts", people).Archiving(), `{"id":1,"ts":"2026-03-01",`+array+"}")
		if got := strings.Join(dropped(r.Reroute(archived)), ";"); got != want {
			t.Errorf("%s from the archive: got %q", field, got)
		}
	}
}

func TestAKeyOrColumnThatIsSpeltLikeAnIndexIsRead(t *testing.T) {
	for _, field := range []string{"items[0].sku", "items.0.sku", "items.sku"} {
		r, flat := router(t, "ts", `group_by: ["`+field+`"], `+people), `"`+field+`":"A"`
		for _, fields := range []string{flat, flat + `,"items":[1]`, `"items":[1],` + flat} {
			if got := outcome(t, r, fields); got != "A" {
				t.Errorf("%s: got %q", fields, got)
			}
		}
		if got := selected(collect(t, r, "id,ts,"+field+"\n1,2026-03-01,A\n")); len(got) != 1 || got[0] != "A" {
			t.Errorf("the column %s: got %q", field, got)
		}
	}
}

func TestOneEventWithAPathIntoAnArrayFailsTheRun(t *testing.T) {
	const input = `{"id":1,"ts":"2026-03-01","items":{"sku":"A"}}
{"id":2,"ts":"2026-03-01","items":[{"sku":"A"}]}`
	files := Files{Names: []string{"-"}, Stdin: strings.NewReader(input)}
	_, err := router(t, "ts", "group_by: [items.sku], "+people).ReadFiles(t.Context(), files)
	if err == nil || !strings.Contains(err.Error(), "input:2: items.sku is a path that leads into an array") {
		t.Errorf("got %v", err)
	}
}

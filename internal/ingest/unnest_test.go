package ingest

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/repeat"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

const orders = `
datasets:
  - name: shop
    person: [user, device]
    event_id: id
    time: {field: ts}
    input: {unnest: items}
    budget: {period: 1d, epsilon: 10, delta: 1e-5}
    fields:
      country: public
      name: public
      items[].name: {class: sensitive, mask: redact}
      items[].sku: public
      price: {class: internal, type: number}
      card: confidential
      items: public
metrics:
  - {name: m0, dataset: shop, window: 1d, epsilon: 1, max_cells: 1, %s}
`

func ordersRouter(t *testing.T, settings string) *Router {
	t.Helper()
	return routerOf(t, fmt.Sprintf(orders, settings))
}

func routerOf(t *testing.T, source string) *Router {
	t.Helper()
	c, err := config.Parse("test.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := metric.CompileAll(c)
	if err != nil {
		t.Fatal(err)
	}
	if mistake := compiled[0].CheckPaths(); mistake != nil {
		t.Fatal(mistake)
	}
	return NewRouter(mask.NewPolicy(&c.Datasets[0], []byte("key"), c.Discovery.Finder()), compiled, func() time.Time { return now })
}

func order(fields string) string {
	return `{"user":"ann","ts":"2026-03-02T12:00:00Z","country":"de",` + fields + "}\n"
}

func TestAnEventBelongsToTheFirstFieldThatHasAnID(t *testing.T) {
	r := ordersRouter(t, people)
	for fields, want := range map[string]string{
		`"user":"u1","device":"d1"`:        "u1",
		`"user":null,"device":"d1"`:        "d1",
		`"user":"undefined","device":"d1"`: "d1",
		`"user":" ","device":17.0`:         "17",
		`"user":null,"device":""`:          "",
	} {
		b := collect(t, r, order(fields))
		wanted := []Event{{tokeniser.Person([]byte(want)), now.Unix()}}
		if want == "" {
			wanted = nil
		}
		if !slices.Equal(b.Events, wanted) {
			t.Errorf("%s: got %v, dropped %q", fields, b.Events, dropped(b))
		}
	}
}

func TestEachElementIsAnEventWithTheFieldsAroundIt(t *testing.T) {
	for settings, cases := range map[string]map[string]string{
		"group_by: [country, items.sku], " + sumPrice: {
			`"items":[{"sku":"a","price":2},{"sku":"b","price":3}]`: "de/a 2|de/b 3",
			`"price":9,"items":[{"sku":"a","price":2},{}]`:          "de/a 2|de/ 9",
			`"items":[{"sku":"a","country":"fr"},{"sku":"b"}]`:      "fr/a none|de/b none",
			`"items":{"sku":"a","price":2}`:                         "de/a 2",
			`"items":[],"price":1`:                                  "de/ 1",
			`"items":null`:                                          "de/ none",
			`"items":[{"price":"x"},{"price":1}]`:                   "de/ 1|bad_number price m0",
			`"items":[` + strings.Repeat("{},", 1000) + `{}]`:       "too_many_elements items",

			`"name":"` + strings.Repeat("x", 500) + `","items":[` + strings.Repeat("0,", 99) + `0]`: "too_many_elements items",
		},
		"group_by: [name, items.name], " + people: {`"name":"order","items":[{"name":"Ann"}]`: "order/[redacted]"},
		"group_by: [items], " + people:            {`"items":["x",7]`: "x|7", `"items":[]`: ""},
	} {
		r := ordersRouter(t, settings)
		for fields, want := range cases {
			b := collect(t, r, order(fields))
			if got := strings.Join(append(selected(b), dropped(b)...), "|"); got != want {
				t.Errorf("%.80s: got %q, want %q", fields, got, want)
			}
		}
	}
}

func TestAnElementNeverReachesAFieldOfAWeakerClass(t *testing.T) {
	for _, listed := range []string{"items: confidential", `"items[]": sensitive`, `"items[0].name": confidential`, "Items.Name: confidential", "items: {class: public, mask: redact}"} {
		settings := fmt.Sprintf(strings.NewReplacer("items: public", listed, "items[].name", "other").Replace(orders), "group_by: [name], "+people)
		audience := Audience{Clearance: config.Internal, Filter: &metric.Selector{}, Encode: encode.JSON}
		b := collect(t, routerOf(t, settings).Copying(audience), order(`"name":"order","items":[{"name":"secret"}]`))
		if got := selected(b); !slices.Equal(got, []string{"order"}) || bytes.Contains(b.Copies[0].Data, []byte("secret")) {
			t.Errorf("%s: the label is %q, and the copy %q", listed, got, b.Copies[0].Data)
		}
	}
}

func TestAnElementCannotSetThePersonTheTimeOrTheID(t *testing.T) {
	element := `{"user":"bob","device":"d","ts":"2026-03-01T00:00:00Z","id":"other"}`
	b := collect(t, ordersRouter(t, people), order(`"id":"1","items":[`+element+`,{}]`))
	ann := Event{tokeniser.Person([]byte("ann")), now.Unix()}
	if !slices.Equal(b.Events, []Event{ann, ann}) || b.Origins[0].ID != b.Origins[1].ID || b.Usable() != 1 {
		t.Errorf("got %v from %v", b.Events, b.Origins)
	}
}

func TestParquetListsAreUnnested(t *testing.T) {
	type item struct {
		SKU   string  `parquet:"sku"`
		Price float64 `parquet:"price"`
	}
	type row struct {
		User   string `parquet:"user"`
		Device string `parquet:"device"`
		ID     string `parquet:"id"`
		TS     int64  `parquet:"ts"`
		Items  []item `parquet:"items,list"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{User: "ann", TS: now.Unix(), Items: []item{{"a", 2}, {"b", 3}}}, {Device: "d", TS: now.Unix()}}); err != nil {
		t.Fatal(err)
	}
	got, _ := readSpooled(t, ordersRouter(t, "group_by: [items.sku], "+sumPrice), file.String())
	if want := []string{"a 2", "b 3", "none"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func readSpooled(t *testing.T, r *Router, files ...string) (rows []string, summary *Summary) {
	t.Helper()
	spool, err := NewSpool(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer spool.Close()
	for i, text := range files {
		if err := spool.Add(fmt.Sprint(i), strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	onDisk, _ := io.ReadAll(io.NewSectionReader(spool.file, 0, spool.Size()))
	if len(onDisk) != len(strings.Join(files, "")) || bytes.Contains(onDisk, []byte("device")) || bytes.Contains(onDisk, []byte("country")) {
		t.Error("the spool does not hold the files encrypted")
	}
	summary, err = r.ReadFiles(t.Context(), spool.Files(), func(b *Batch) { rows = append(rows, selected(b)...) })
	if err != nil {
		t.Fatal(err)
	}
	return rows, summary
}

func TestRepeatsGoBeforeUnnesting(t *testing.T) {
	first := order(`"id":"1","items":[{"price":1},{"price":2}]`)
	longer := order(`"id":"1","items":[{"price":1},{"price":2},{"price":4}]`)
	others := strings.Replace(first, "ann", "bob", 1) + strings.Replace(first, "03-02", "03-01", 1)
	got, summary := readSpooled(t, ordersRouter(t, sumPrice), first+others, longer)
	if want := []string{"1", "2", "1", "2", "1", "2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if summary.Records != 4 || summary.Events != 3 || !slices.Equal(summary.NeverSeen, []string{"device"}) {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestRepeatsAreLeftOutOfARequestThatIsReadTwice(t *testing.T) {
	var text strings.Builder
	for i := range 3 * recordsAtOnce {
		text.WriteString(order(fmt.Sprintf(`"id":%d,"items":[{"price":%d},{"price":1}]`, i/3+1, i%3+1)))
	}
	open := func(o decode.Options) (*decode.Stream, error) {
		return decode.Open(strings.NewReader(text.String()), "", o)
	}
	b, err := ordersRouter(t, sumPrice).collectBody(Body{Open: open})
	if err != nil {
		t.Fatal(err)
	}
	var ids repeat.Table
	b.LeaveOutRepeats(func(Event) *repeat.Table { return &ids })
	var got []string
	err = b.EachSelected(func(chunk *Batch) { got = append(got, selected(chunk)...) })
	if err != nil || b.reselect == nil || !slices.Equal(got, slices.Repeat([]string{"1"}, 2*recordsAtOnce)) {
		t.Errorf("got %d rows, and %v", len(got), err)
	}
}

func TestACopyMasksEachElementAndEachOfThePersonsFields(t *testing.T) {
	audience := Audience{Clearance: config.Public, Filter: &metric.Selector{}, Encode: encode.JSON}
	input := order(`"device":"phone","items":[{"sku":"a","price":2,"card":"4111","name":"Ann"}]`)
	for copied := range collect(t, ordersRouter(t, people).Copying(audience), input).Copies[0].All() {
		text := string(copied.Record)
		if !strings.Contains(text, `"items":[{"sku":"a","price":"[redacted]","name":"[redacted]"}]`) || strings.Contains(text, "phone") || strings.Contains(text, `"device":"[redacted]"`) {
			t.Errorf("got %s", text)
		}
		return
	}
	t.Error("there is no copy")
}

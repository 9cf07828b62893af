package starter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

const sampleSize = 60

// table returns a header over rows in which <n> is the row's number, <day> runs
// from 11 to 14, and <ab> is a or b.
func table(header, row string) string {
	for n := range sampleSize {
		header += strings.NewReplacer("<n>", fmt.Sprint(n+1), "<day>", fmt.Sprint(11+n%4), "<ab>", "ab"[n%2:][:1]).Replace(row) + "\n"
	}
	return header
}

func TestADraftCompilesAndReadsItsSample(t *testing.T) {
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		input string
		hints Hints
		want  []string
	}{
		"Shop Orders.csv.gz": {
			input: table("Orders\n\nOrderNo,user_agent,CustomerID,Date,Country,Qty,Amount,contact,note,account_number\n", "<n>,x,<n>,2024-03-<day>,<ab>,1,17.5,p<n>@x.org,n<n>,<n>"),
			want: []string{
				"name: shop_orders", "person: CustomerID", "field: Date", "group_by: [Country]", "kind: sum, field: Amount}",
				"contact: {class: sensitive, mask: token}", "OrderNo: {class: sensitive, mask: token}", "#   note (many different values)",
				"account_number: {class: sensitive, mask: token}",
			},
		},
		"2024.jsonl": {
			input: table("", `{"session_id":"s<n>","user":{"id":<n>,"ip":"10.0.0.<n>"},"size":1710338700,"at":"2024-03-<day>T10:00:00Z","tags":[1]}`),
			want:  []string{"name: events", "person: user.id", "field: at", "user.ip: {class: sensitive, mask: generalize}"},
		},
		"aligned": {input: table(" customer_id  date  dollar_value\n", " 000<n> 202403<day>   11.77"), want: []string{"field: dollar_value"}},
		"german": {
			input: table("Kunde;Datum;Uhrzeit;Stadt;Rabatt;Total\n", "<n>;<day>.03.2024;10:15;K\xf6ln <ab>;2,5;1.200"),
			hints: Hints{Encoding: "windows-1252", Zone: paris},
			want:  []string{"field: [Datum, Uhrzeit]", `format: "%d.%m.%Y %X"`, "zone: Europe/Paris", `decimal: ","`, "field: Total}"},
		},
		"american": {
			input: table("user,date,duration,total\n", `<n>,3/<day>/2024,00:05:30,"1,200"`),
			want:  []string{"field: date\n", `format: "%m/%d/%Y"`, `decimal: "."`, "field: total}"},
		},
		"day numbers": {input: "user,date\n1,45362.5\n2,45365\n", want: []string{`format: "excel"`}},
		"oracle":      {input: table("USERID,CREATED\n", "<n>,<day>-MAR-24"), want: []string{`format: "%d-%b-%y"`}},
		"hints": {
			input: table("who,seen,user\n", "<n>,<day>032024,x"), hints: Hints{Person: "WHO", Time: "seen", TimeFormat: "%d%m%Y"},
			want: []string{"person: who", "field: seen"},
		},
		"odd names": {
			input: table("User ID,Time: UTC,\"a \"\"b\"\", #c\\ plan\",null,<<,国,\"x\ny\",Price (€)\n", "<n>,2024-03-<day>,<ab>,x,x,x,x,1"),
			want:  []string{`person: "User ID"`, `group_by: ["a \"b\", #c\\ plan"]`},
		},
		"a date that stands for none": {input: table("user,date\n1,1900-01-01\n", "<n>,2024-03-<day>")},
		"a mistyped year":             {input: table("user,date\n1,2004-03-11\n", "<n>,2024-03-<day>") + "1,2032-03-11\n"},
		"debits":                      {input: table("user,date,amount\n", "<n>,2024-03-<day>,-17.5"), want: []string{"kind: sum, field: amount}"}},
		"a web log":                   {input: table("remote_user,client,remote_addr,time\n", "-,<ab>,10.0.0.<n>,2024-03-<day>"), want: []string{"person: remote_addr\n"}},
		"a clinic":                    {input: table("Patient Name,MRN,date\n", "Ann <n>,4711<n>,2024-03-<day>"), want: []string{"person: MRN\n"}},
		"a till":                      {input: table("Employee,Email,date\n", "e<n>,p<n>@x.org,2024-03-<day>"), want: []string{"person: Email\n", "# Not Employee, "}},
		"accounts":                    {input: table("account_id,user_id,date\n", "<n>,<n>,2024-03-<day>"), want: []string{"person: user_id"}},
		"few people":                  {input: table("session_id,user_id,date\n", "<n>,<ab>,2024-03-<day>"), want: []string{"person: user_id"}},
		"staff":                       {input: table("device_id,employee_id,date\n", "<n>,<n>,2024-03-<day>"), want: []string{"person: employee_id"}},
		"shipping":                    {input: table("user,order_date,ship_timestamp\n", "<n>,2024-03-<day>,2024-04-01"), want: []string{"field: order_date"}},
		"two times": {
			input: table("", `{"userId":<n>,"traits":{"createdAt":"2020-01-01"},"event_date":"2021-01-01","timestamp":"2024-03-<day>T10:00:00Z"}`),
			want:  []string{"field: timestamp"},
		},
		"huge amounts": {input: "user,date,amount\n1,2024-03-11,1e308\n1,2024-03-11,1e308\n2,2024-03-14,1\n"},
		"unit prices":  {input: table("user,date,Quantity,UnitPrice\n", "<n>,2024-03-<day>,2,4.5"), want: []string{"{line_total: Quantity * UnitPrice}", "field: line_total}"}},
	} {
		t.Run(name, func(t *testing.T) {
			draft, err := Write(strings.NewReader(c.input), name, c.hints)
			if err != nil {
				t.Fatal(err)
			}
			for _, want := range c.want {
				if !strings.Contains(draft.YAML, want) {
					t.Errorf("the draft lacks %q:\n%s", want, draft.YAML)
				}
			}
			if draft.From != "2024-03-11" || draft.To != "2024-03-15" || !draft.Whole {
				t.Errorf("the range is %s to %s, whole %v", draft.From, draft.To, draft.Whole)
			}
			readWith(t, draft.YAML, c.input)
		})
	}
}

func readWith(t *testing.T, yaml, input string) {
	t.Helper()
	c, err := config.Parse("draft.yaml", []byte(yaml))
	if err != nil {
		t.Fatalf("%v\n%s", err, yaml)
	}
	metrics, err := metric.CompileAll(c)
	if err != nil {
		t.Fatalf("%v\n%s", err, yaml)
	}
	router := ingest.NewRouter(mask.NewPolicy(&c.Datasets[0], nil, nil), metrics, func() time.Time { return time.Unix(2e9, 0) })
	s, err := router.ReadFiles(t.Context(), ingest.Files{Names: []string{"-"}, Stdin: strings.NewReader(input)})
	if err != nil || len(s.Drops.Counts()) > 0 {
		t.Errorf("%d of %d rows are usable, with %d kinds of drop; %v\n%s", s.Events, s.Records, len(s.Drops.Counts()), err, yaml)
	}
}

func TestASampleThatLeavesADoubtAsksForTheFlag(t *testing.T) {
	for input, want := range map[string]string{
		"user,date\n1,03/04/2024\n":              `--time-format "%d/%m/%Y" or --time-format "%m/%d/%Y"`,
		"who,date\n1,2024-03-04\n":               `name one with --person. The sample has "who", "date"`,
		"user,size,dob\n1,20240304,1980-01-01\n": "name one with --time",
		"user,date\n1,1970-01-01\n":              "name one with --time",
		"user,date,city\n1,2024-03-04,K\xf6ln\n": "--encoding",
		"user,date\n":                            "no row could be read",
		"user\n1\n":                              "no header",
	} {
		if _, err := Write(strings.NewReader(input), "-", Hints{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func TestAKeyThatIsPersonalIsNeverPrinted(t *testing.T) {
	input := table("", `{"who":<n>,"at":"2024-03-<day>","votes":{"ann<n>@example.com":1}}`)
	if _, err := Write(strings.NewReader(input), "-", Hints{}); err == nil || strings.Contains(err.Error(), "@") {
		t.Errorf("got %v", err)
	}
	draft, err := Write(strings.NewReader(input), "-", Hints{Person: "who"})
	if err != nil || strings.Contains(draft.YAML, "@") || !strings.Contains(draft.YAML, "votes: {class: confidential, mask: drop}") {
		t.Errorf("got %v, %v", draft, err)
	}
}

func TestAFirstRowOfDataIsNeverPrinted(t *testing.T) {
	_, err := Write(strings.NewReader(table("", "user_<n>,2024-03-<day>,ann<n>@example.com")), "events.csv", Hints{})
	if err == nil || !strings.Contains(err.Error(), "not a header") {
		t.Errorf("got %v", err)
	}
}

package export

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
)

func shop(t *testing.T) *mask.Policy {
	t.Helper()
	c, err := config.Parse("", []byte(`datasets: [{name: shop, person: user, time: {field: ts}, budget: {epsilon: 1},
  fields: {page: public, name: sensitive, card: confidential}}]`))
	if err != nil {
		t.Fatal(err)
	}
	return mask.NewPolicy(&c.Datasets[0], []byte("key"), nil)
}

// copied masks files into one output, and writes ANN for the token of the person ann.
func copied(t *testing.T, files ...string) (string, error) {
	t.Helper()
	return copiedUnder(t, shop(t), "", files...)
}

func copiedUnder(t *testing.T, policy *mask.Policy, name string, files ...string) (string, error) {
	t.Helper()
	everything, problem := metric.NewFilter("", policy.Dataset)
	if problem != nil {
		t.Fatal(problem)
	}
	c := Copier{Policy: policy, Audience: ingest.Audience{Clearance: config.Internal, Filter: everything}}
	var out strings.Builder
	c.Begin(&out)
	for _, file := range files {
		if err := c.Copy(t.Context(), name, strings.NewReader(file)); err != nil {
			return "", err
		}
	}
	err := c.End()
	token := c.Policy.PersonToken(decode.Value{Kind: decode.Text, Text: []byte("ann")})
	return strings.ReplaceAll(out.String(), string(token), "ANN"), err
}

const orders = "user;ts;page;name;card;note\r\nann;2024-03-13;home;Ann Lee;4111;hello\r\n"

func TestFilesOfOneShapeAreMaskedUnderOneHeader(t *testing.T) {
	const row = "ANN;2024-03-13;home;[redacted];[redacted]\r\n"
	got, err := copied(t, orders, orders)
	if want := "user;ts;page;name;note\r\n" + row + row; err != nil || got != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestAFileWithItsColumnsInAnotherOrderIsRefused(t *testing.T) {
	reordered := strings.Replace(orders, "page;name", "name;page", 1)
	if _, err := copied(t, orders, reordered); !errors.Is(err, ErrMixed) {
		t.Errorf("got %v", err)
	}
}

func TestTheAuditRecordNamesOnlyTheFieldsThatLeave(t *testing.T) {
	if got := Record(shop(t), config.Internal, 3).Fields; !slices.Equal(got, []string{"page", "ts", "user"}) {
		t.Errorf("got %q", got)
	}
}

func TestALogIsMaskedInItsOwnFormat(t *testing.T) {
	c, err := config.Parse("", []byte(`datasets: [{name: site, person: ip, time: {field: time}, budget: {epsilon: 1},
  fields: {method: public, path: public, status: public, user_agent: public, extra_1: confidential, extra_2: public}}]`))
	if err != nil {
		t.Fatal(err)
	}
	const at = " [02/Mar/2026:09:00:00 +0100] "
	const fields = "#Fields: date time c-ip cs(User-Agent)"
	const iis = "#Software: Microsoft\n#Version: 1.0\n"
	for log, want := range map[string]string{
		"ann - Ann Lee" + at + `"GET /a?e=ann HTTP/1.1" 200 5 "-" "\"\n::1 \\" secret 7`: "ANN - [redacted]" + at +
			`"GET /a?[redacted] [redacted]" 200 - "-" "\x22\x0A::1 \x5C" "-" "7"` + "\n",

		"#Version: 1.0\n" + fields + "\n2026-03-02\t09:00:00\tann\ta%0A%23b%25\n" + fields + " cs-uri-query\n2026-03-02\t09:00:01\tann\t-\te=ann\n": "#Version: 1.0\n" +
			fields + "\n2026-03-02\t09:00:00\tANN\ta%0A%23b%25\n" + fields + " cs-uri-query\n2026-03-02\t09:00:01\tANN\t-\t[redacted]\n",

		strings.Repeat(iis+fields+"\n2026-03-02 09:00:00 ann a+b\n", 2): "#Version: 1.0\n" + fields + "\n" + strings.Repeat("2026-03-02 09:00:00 ANN a+b\n", 2),
	} {
		if got, err := copiedUnder(t, mask.NewPolicy(&c.Datasets[0], []byte("key"), nil), "", "", log); err != nil || got != want {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	}
}

func TestPartitionsAreMaskedInRecordsAndInTheNamesOfFolders(t *testing.T) {
	const name = "x/ts=2024-03-13/page=..%2Fa%20b/name=Ann/card=4111/note=__HIVE_DEFAULT_PARTITION__/a.csv"
	got, err := copiedUnder(t, shop(t), name, "user,page\nann,\nann,own\n")
	if want := "user,page,ts,name,note\nANN,../a b,2024-03-13,[redacted],\nANN,own,2024-03-13,[redacted],\n"; err != nil || got != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	c := Copier{Policy: shop(t), Audience: ingest.Audience{Clearance: config.Internal}}
	if got, want := c.Folders(name), "ts=2024-03-13/page=..%2Fa%20b/name=%5Bredacted%5D/note=__HIVE_DEFAULT_PARTITION__"; got != want {
		t.Errorf("the copy goes in %s, want %s", got, want)
	}
}

func TestColumnsWithNoNameAreLeftOutOfJSON(t *testing.T) {
	policy := shop(t)
	everything, problem := metric.NewFilter("", policy.Dataset)
	if problem != nil {
		t.Fatal(problem)
	}
	c := Copier{Policy: policy, Audience: ingest.Audience{Clearance: config.Internal, Filter: everything}, JSONL: true}
	var out strings.Builder
	c.Begin(&out)
	err := errors.Join(c.Copy(t.Context(), "", strings.NewReader(",user,ts,,page,,\n1,,2024-03-13,x,home,y,\n")), c.End())
	if want := `{"user":null,"ts":"2024-03-13","page":"home"}` + "\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v\nwant %q", out.String(), err, want)
	}
}

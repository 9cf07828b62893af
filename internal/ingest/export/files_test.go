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
	policy := shop(t)
	everything, problem := metric.NewFilter("", policy.Dataset)
	if problem != nil {
		t.Fatal(problem)
	}
	c := Copier{Policy: policy, Audience: ingest.Audience{Clearance: config.Internal, Filter: everything}}
	var out strings.Builder
	c.Begin(&out)
	for _, file := range files {
		if err := c.Copy(t.Context(), "", strings.NewReader(file)); err != nil {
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

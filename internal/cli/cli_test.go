package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

var archived = Shop(Roomy + ", archive: {keep: 30d}")

const people = "dataset: shop, name: daily, window: 12h, epsilon: 100, max_cells: 2, measures: [{name: people, kind: people}]"

// execute runs a command and returns its standard output.
func execute(cmd *cobra.Command, stdin string, args ...string) (string, error) {
	var out strings.Builder
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.Execute()
	return out.String(), err
}

func TestAQueryOfRunningTotalsHasAColumnForSince(t *testing.T) {
	s := Serve(t, archived)
	t.Setenv("NOISEFLOOR_TOKEN", AdminToken)
	s.Send(Crowd("a", 3, At("8h"), "/"))
	s.Clock.Set("24h")
	definition := With(people, "max_cells: 2", "cumulative: true")
	out, err := execute(queryCommand(), "{"+definition+"}", "--url", s.URL, "--from", "2026-03-02", "--to", "2026-03-03", "--format", "csv", "-")
	Check(t, err)
	Equal(t, "the output", out, `metric,start,end,status,partial,since,people,people_low,people_high
daily,2026-03-02T00:00:00Z,2026-03-02T12:00:00Z,released,false,2026-03-02T00:00:00Z,3,3,3
daily,2026-03-02T12:00:00Z,2026-03-03T00:00:00Z,released,false,2026-03-02T00:00:00Z,3,3,3
`)
}

func TestBudgetAsksTheServiceThatTheEnvironmentNames(t *testing.T) {
	s := Serve(t, archived)
	t.Setenv("NOISEFLOOR_TOKEN", AdminToken)
	t.Setenv("NOISEFLOOR_URL", s.URL)
	file := WriteFile(t, s.Dir, "noisefloor.yaml", archived)
	out, err := execute(budgetCommand(), "", "-c", file)
	Check(t, err)
	Contains(t, out, "shop: breaker closed")
}

package crash

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/store"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/mechanism"
)

// The dataset till is under zCDP, and its metric takings learns its bounds. The
// workload has the last three hours of one of its periods, with early surveys and
// then the period's own, and the first two hours of the next.
const (
	till = `  - {name: till, grace: 10s, person: user, time: {field: ts}, fields: {amount: internal}, k: 0, budget: {period: 4h, epsilon: 100, delta: 1e-5, accounting: zcdp}}
metrics:
  - {name: takings, dataset: till, window: 1h, share: 0.5, noise: gaussian, renoise: 0, measures: [{name: total, kind: sum, field: amount}, {name: mean, kind: mean, field: amount}]}
`
	buyers = 40 // in each batch, all new
)

// price is what each buyer pays in an hour. It grows in the first period, so that
// each survey moves the bound. Then it falls, so that the bound cuts nobody short.
func price(hour int) float64 {
	return map[int]float64{9: 10, 10: 100, 11: 1000, 12: 300, 13: 300}[hour]
}

func purchases(hour, batch int) string {
	var lines strings.Builder
	for i := range buyers {
		fmt.Fprintf(&lines, `{"user":"b%d-%d-%d","ts":%d,"amount":%v}`+"\n", hour, batch, i, At(fmt.Sprint(hour, "h")).Unix(), price(hour))
	}
	return lines.String()
}

// seeSurveys takes the stored surveys. No histogram may differ from one that was
// stored before for the same time and question, and none may be unpaid.
func (w *witness) seeSurveys(t *testing.T, m *machine) {
	t.Helper()
	Check(t, m.store.Scan(store.Prefix("survey/"), func(key string, value []byte) error {
		var survey mechanism.Survey
		err := json.Unmarshal(value, &survey)
		for question, answer := range survey.Answers {
			if answer.Counts == nil { // it has yet to be asked
				continue
			}
			name := fmt.Sprint(key, ", question ", question)
			now := fmt.Sprint(answer.Counts)
			if before, seen := w.surveys[name]; seen && before != now {
				t.Errorf("%s was stored twice, with different noise", name)
			}
			w.surveys[name] = now
		}
		return err
	}))

	rho := m.Dataset("till").Budget.Report().LifetimeRhoSpent
	if rho < w.rho || rho == 0 && len(w.surveys) > 0 {
		t.Errorf("rho spent went from %v to %v, with %d histograms stored", w.rho, rho, len(w.surveys))
	}
	w.rho = rho
}

// checkTakings holds the learned metric to the truth. Its cells have no noise, and
// hold units of their bound. So a value is far off if its window was bounded under
// one bound or centre, and released under another.
func (m *machine) checkTakings(t *testing.T, w *witness) {
	t.Helper()
	rows := Must(m.rows("takings"))
	Equal(t, "the windows of takings", len(rows), 5)
	bounds := map[float64]bool{}
	for _, row := range rows {
		each := price(row.Start.Hour())
		bounds[row.Bounds["total"].Learned] = true
		for name, want := range map[string]float64{"total": 2 * buyers * each, "mean": each} {
			if got := row.Values[name].Value; math.Abs(got/want-1) > 0.005 {
				t.Errorf("the %s of %v is %v, and not %v, under the bounds %v", name, row.Start, got, want, row.Bounds)
			}
		}
	}
	if len(bounds) < 3 || len(w.surveys) == 0 {
		t.Errorf("there were only the bounds %v and %d histograms, so this tests little", bounds, len(w.surveys))
	}

	periods := m.Dataset("till").Budget.Report().Periods
	Equal(t, "the periods that till has charged", len(periods), 2)
	for _, period := range periods {
		Equal(t, "the per cent of a period that is spent", math.Round(100*period.ShareSpent), 50)
	}
}

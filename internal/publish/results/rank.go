package results

import (
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// top returns a release with as many of its largest cells as the query wants.
// It ranks by the release, so that the same groups come back each time.
func (rd *reader) top(r paged.Release) (paged.Release, error) {
	n := rd.query.Top
	if n == 0 || r.Len() <= n {
		return r, nil
	}
	return r.Top(n, rd.ranking(r.Head.Measures))
}

// ranking returns the one that the query names. Failing that, it goes by a row's first value.
func (rd *reader) ranking(measures []sink.Measure) paged.Ranking {
	name := rd.query.By
	by := paged.RankingBy(measures, name)
	first := slices.IndexFunc(measures, func(m sink.Measure) bool { return !m.Hidden })
	if len(by) > 0 || first < 0 {
		return by
	}
	if name != "" { // another version may have it, so the query is not at fault
		rd.notes.add(fmt.Sprintf("Some windows have no value %q, so they are ranked by their first.", name))
	}
	return paged.Ranking{first}
}

package sharded

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Asking tells each shard to survey a table's people, once.
type Asking struct {
	ID     string         `json:"id"`
	Ask    window.Ask     `json:"ask"`
	Limits []window.Limit `json:"limits"`
}

// encodeAnswer writes a shard's exact histograms as a part. It starts with a scope
// of no length, which tells it from one of cells.
func encodeAnswer(id string, exact [][]int64) []byte {
	part := []byte{0, 0}
	part = binary.AppendVarint(part, int64(len(id)))
	part = append(part, id...)
	for _, counts := range exact {
		for _, count := range counts {
			part = binary.AppendVarint(part, count)
		}
	}
	return part
}

// IsAnswer reports whether the part answers a survey, and so has no cells.
func (in Increments) IsAnswer() bool { return len(in.Part) > 2 && in.Part[0] == 0 && in.Part[1] == 0 }

// AddAnswer adds the part's histograms to exact, if they answer the survey with this id.
func (in Increments) AddAnswer(id string, exact [][]int64) {
	r := wire.Reader{Buf: in.Part[2:]}
	if string(r.Bytes(r.Varint())) != id {
		return
	}
	for _, counts := range exact {
		for bin := range counts {
			counts[bin] += r.Varint()
		}
	}
}

// followSteps takes the steps of closing a window whose events wait. Each is taken
// once, however often the releaser's tables repeat it.
func (t *heldTable) followSteps(next Table, out Output) {
	asking := next.Asking
	if asking != nil && asking.ID != t.Answered && t.allowances != nil {
		scope := t.metric.Scopes.At(asking.Ask.Through - 1)
		exact := t.allowances.Survey(asking.Ask, asking.Limits)
		out.Send(scope, Increments{Table: t.Name, Part: encodeAnswer(asking.ID, exact)})
	}
	if asking != nil {
		t.Answered = asking.ID
	}

	if how := next.Settling; how != nil && how.Through > t.Settled {
		t.Settled = how.Through
		if t.allowances != nil {
			from := t.metric.Windows.At(how.Through - 1).Start
			t.allowances.Settle(how.Closing, how.Limits, from, &t.unsent)
		}
	}
}

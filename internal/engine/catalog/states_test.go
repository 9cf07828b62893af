package catalog_test

import (
	"fmt"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/base/spans"
	"github.com/noisefloor-dp/noisefloor/internal/engine/catalog"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/window"
)

var (
	now      = At("9h30m").Unix()
	midnight = At("24h").Unix()
)

// versionIn returns a version that is in a state now. Its PaidUntil is set, to see what clears it.
func versionIn(t *testing.T, state catalog.State) *catalog.Version {
	p := catalog.Proposal{Metric: ShopMetric(Roomy, Hourly)}
	if state == catalog.Pending {
		p.NotBefore = At("10h").Unix()
	}
	v := new(catalog.Catalog).Succeed(p, At("9h30m"), At("9h30m").Unix()).Next
	switch state {
	case catalog.Suspended:
		v.Apply(catalog.Change{Event: catalog.Suspend}, now)
	case catalog.Ended:
		v.Apply(catalog.Change{Event: catalog.End}, now)
	}
	Equal(t, "the state to start from", v.State(now), state)
	v.PaidUntil = midnight
	return v
}

// tableAt returns the name of the allowances that hold a time.
func tableAt(tables []catalog.TableName, at int64) string {
	for _, table := range tables {
		if table.Span.Contains(at) {
			return table.Name
		}
	}
	return ""
}

func TestEveryEventInEveryState(t *testing.T) {
	type outcome struct {
		state     catalog.State
		destroyed window.Span
	}
	var nothing window.Span
	all := spans.Always
	// Each event takes effect at midnight. Those that are not listed must panic.
	want := map[catalog.State]map[catalog.Event]outcome{
		catalog.Pending: {
			catalog.Suspend:   {catalog.Suspended, all},
			catalog.Resume:    {catalog.Pending, nothing},
			catalog.HandOver:  {catalog.Pending, spans.From(midnight)},
			catalog.Interrupt: {catalog.Pending, all},
			catalog.Lose:      {catalog.Pending, all},
			catalog.End:       {catalog.Ended, all},
		},
		catalog.Running: {
			catalog.Suspend:   {catalog.Suspended, all},
			catalog.Resume:    {catalog.Running, nothing},
			catalog.HandOver:  {catalog.Running, spans.From(midnight)},
			catalog.Interrupt: {catalog.Running, all},
			catalog.Lose:      {catalog.Pending, all},
			catalog.End:       {catalog.Ended, all},
		},
		catalog.Suspended: {
			catalog.Suspend:   {catalog.Suspended, nothing},
			catalog.Resume:    {catalog.Pending, nothing},
			catalog.Interrupt: {catalog.Suspended, all},
			catalog.Lose:      {catalog.Suspended, all},
			catalog.End:       {catalog.Ended, all},
		},
		catalog.Ended: {
			catalog.End: {catalog.Ended, all},
		},
	}
	events := []catalog.Event{catalog.Suspend, catalog.Resume, catalog.HandOver, catalog.Interrupt, catalog.Lose, catalog.End}
	for state, outcomes := range want {
		for _, event := range events {
			t.Run(fmt.Sprint(state, ",", event), func(t *testing.T) {
				v := versionIn(t, state)
				closed := v.Closed
				tables := v.Tables()
				want, allowed := outcomes[event]
				if !allowed {
					defer func() { Contains(t, recover(), fmt.Sprint("is ", state, " cannot ", event)) }()
				}
				destroyed := v.Apply(catalog.Change{Event: event, At: midnight}, now)
				Equal(t, "the outcome", outcome{v.State(now), destroyed}, want)
				Equal(t, "its first open window", v.Closed, closed)

				// A charge pays for one table of allowances, and a name stands for one.
				Equal(t, "today is still paid for", v.PaidUntil == midnight, !destroyed.Contains(now))
				for _, at := range []int64{v.Closed, midnight} {
					Equal(t, fmt.Sprint("the table at ", at, " has a new name"), tableAt(v.Tables(), at) != tableAt(tables, at), destroyed.Contains(at))
				}
			})
		}
	}
}

func TestTheClockStartsAVersionAndItsLastWindowEndsIt(t *testing.T) {
	v := versionIn(t, catalog.Pending)
	Equal(t, "just before its start", v.State(v.From-1), catalog.Pending)
	Equal(t, "at its start", v.State(v.From), catalog.Running)

	v.Apply(catalog.Change{Event: catalog.HandOver, At: midnight}, v.From)
	v.Close(Between("22h", "23h"))
	Equal(t, "with a window left", v.State(midnight+60), catalog.Running)
	Equal(t, "what it still reads", v.Open(), Between("23h", "24h"))
	v.Close(v.NextWindow())
	Equal(t, "with none", v.State(midnight+60), catalog.Ended)
}

func TestResumingNeverReadsWhatWasNotToBeRead(t *testing.T) {
	v := versionIn(t, catalog.Pending)
	v.Apply(catalog.Change{Event: catalog.Suspend}, now)
	v.Apply(catalog.Change{Event: catalog.Suspend, Barred: true}, now)
	Equal(t, "the suspension", catalog.SuspensionOf([]*catalog.Version{v}), catalog.Suspension{Suspended: true, Barred: true})
	Equal(t, "before its start", v.ResumesAt(now), At("10h").Unix())

	v.Apply(catalog.Change{Event: catalog.Lose, At: midnight}, now)
	Equal(t, "after a loss", v.ResumesAt(now), midnight)

	v.Apply(catalog.Change{Event: catalog.Resume, At: midnight}, midnight)
	Equal(t, "the state", v.State(midnight), catalog.Running)
	Equal(t, "barred", v.Barred, false)
}

func TestAnExhaustedScopeAloneLosesItsTable(t *testing.T) {
	v := versionIn(t, catalog.Running)
	tables := v.Tables()
	v.Exhaust(Between("0h", "24h"), At("11h30m").Unix())
	Equal(t, "today's is renamed", tableAt(v.Tables(), now) != tableAt(tables, now), true)
	Equal(t, "tomorrow's", tableAt(v.Tables(), midnight), tableAt(tables, midnight))
	Equal(t, "the window under way is partial", v.IsPartial(Between("11h", "12h")), true)
	Equal(t, "the next is partial", v.IsPartial(Between("12h", "13h")), false)
}

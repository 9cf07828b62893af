package mechanism_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/mechanism"
)

func fixed(n int64) mechanism.Noise { return func(mechanism.Draw) int64 { return n } }

// spy records its draws. The nth is n steps, so no two are alike.
type spy struct {
	step  int64
	draws []mechanism.Draw
}

func (s *spy) draw(d mechanism.Draw) int64 {
	s.draws = append(s.draws, d)
	return s.step * int64(len(s.draws))
}

// join adds n people to a group, each with 1 in every accumulator. A negative n
// takes them out again.
func join(a *mechanism.Aggregate, plan *mechanism.Plan, group string, n int) {
	for range max(n, -n) {
		a.Add([]byte(group), slices.Repeat([]int64{int64(n / max(n, -n))}, plan.Width()))
	}
}

// firstValues maps each group that shows to its first measure.
func firstValues(cells []mechanism.Cell) map[string]float64 {
	shown := map[string]float64{}
	for _, c := range cells {
		if c.Values != nil {
			shown[c.Group] = c.Values[0].Value
		}
	}
	return shown
}

func TestACellShowsOnlyWithKPeopleAndANoisyCountAtTheThreshold(t *testing.T) {
	plan := calibrate(t, hiding(1, people)) // k is 5 and the threshold 19
	for name, c := range map[string]struct {
		joined, removed int
		noise           int64
		shows           bool
	}{
		"below k, with huge noise": {4, 0, 1 << 40, false},
		"k, at the threshold":      {5, 0, 14, true},
		"k, one short of it":       {5, 0, 13, false},
		"a crowd, with bad luck":   {100, 0, -82, false},
		"removed to below k":       {100, 96, 1 << 40, false},
		"removed to k":             {100, 95, 14, true},
		// If this were hidden, everyone would learn where the person had been.
		"one removed from a crowd": {100, 1, 0, true},
	} {
		for _, checkpointed := range []bool{false, true} {
			a := mechanism.NewAggregate(plan, fixed(c.noise))
			join(a, plan, "g", c.joined)
			if checkpointed {
				new(disk).save(a)
			}
			join(a, plan, "g", -c.removed)
			if got := a.Release(nil); (len(got) > 0) != c.shows {
				t.Errorf("%s (checkpointed: %v): released %v", name, checkpointed, got)
			}
		}
	}
}

// A second draw for the measure would spend its epsilon twice.
func TestThePeopleMeasureIsTheThresholdsOwnDraw(t *testing.T) {
	plan := calibrate(t, hiding(2, people, count(1), people))
	a := mechanism.NewAggregate(plan, (&spy{step: 100}).draw)
	join(a, plan, "g", 5)
	if v := a.Release(nil)[0].Values; v[0].Value != 105 || v[1].Value != 205 || v[2] != v[0] {
		t.Errorf("got %v, want 105 people both times, and a count of 205", v)
	}
}

func TestNothingIsDrawnThatNobodyWillRead(t *testing.T) {
	plan := calibrate(t, hiding(3, count(1), count(2)))
	for crowd, want := range map[int]int{4: 0, 5: 1, 1000: 3} {
		noise := &spy{}
		a := mechanism.NewAggregate(plan, noise.draw)
		if join(a, plan, "g", crowd); len(noise.draws) > 0 {
			t.Error("Add drew noise")
		}
		if a.Release(nil); len(noise.draws) != want {
			t.Errorf("a cell of %d took %d draws, want %d", crowd, len(noise.draws), want)
		}
	}
}

func TestGroupsAreListedInOrder(t *testing.T) {
	declared := []string{"small", "empty", "b", "a", "b"}
	declaring := hiding(1, people)
	declaring.Declared = true
	for name, c := range map[string]struct {
		params mechanism.Params
		listed []string
		shown  map[string]float64
	}{
		"found in the events": {hiding(1, people), []string{"a", "b", "stray"}, map[string]float64{"a": 28, "b": 38, "stray": 48}},
		"declared":            {declaring, []string{"a", "b", "empty", "small"}, map[string]float64{"a": 28, "b": 38}},
		"declared, with k 0":  {showing(1, people), []string{"a", "b", "empty", "small"}, map[string]float64{"a": 28, "b": 38, "empty": -2, "small": -1}},
	} {
		plan := calibrate(t, c.params)
		a := mechanism.NewAggregate(plan, fixed(-2))
		join(a, plan, "stray", 50)
		join(a, plan, "b", 40)
		join(a, plan, "small", 1)
		join(a, plan, "a", 30)
		cells := a.Release(declared)
		var listed []string
		for _, cell := range cells {
			listed = append(listed, cell.Group)
		}
		if !slices.Equal(listed, c.listed) || !reflect.DeepEqual(firstValues(cells), c.shown) {
			t.Errorf("%s: listed %v and showed %v", name, listed, firstValues(cells))
		}
	}
}

func refusedAsReleased(f func()) (did bool) {
	defer func() { did = recover() == "mechanism: the aggregate was already released" }()
	f()
	return false
}

func TestAnAggregateIsReleasedOnlyOnce(t *testing.T) {
	plan := calibrate(t, hiding(1, people))
	a := mechanism.NewAggregate(plan, fixed(0))
	join(a, plan, "g", 100)
	held := a.Bytes()
	if a.Release(nil); held == 0 || a.Bytes() != 0 {
		t.Errorf("it held %d bytes, and now holds %d", held, a.Bytes())
	}
	for name, use := range map[string]func(){
		"Release":    func() { a.Release(nil) },
		"Add":        func() { join(a, plan, "g", 1) },
		"Checkpoint": func() { new(disk).save(a) },
		"Restore":    func() { _ = a.Restore(nil) },
	} {
		if !refusedAsReleased(use) {
			t.Errorf("%s is not refused after the release", name)
		}
	}
}

package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/sink"
)

// The budget of a day, which a dashboard's twelve metrics share evenly.
const (
	dashboardEpsilon = 4
	dashboardDelta   = 1e-5
	dashboardTiles   = 12
)

const (
	quarterHour = 15 * 60
	hour        = 60 * 60
)

// tile is one metric of the dashboard. It has one measure.
type tile struct {
	kind    string // people, count or sum
	window  int32  // in seconds
	grouped bool
}

var kinds = []string{"people", "count", "sum"}

// tilesOf returns the dashboard's four metrics of each kind.
func tilesOf(kinds ...string) (tiles []tile) {
	for _, kind := range kinds {
		tiles = append(tiles, tile{kind, quarterHour, false}, tile{kind, hour, false}, tile{kind, hour, true}, tile{kind, secondsInDay, true})
	}
	return tiles
}

func (t tile) windowName() string {
	return map[int32]string{quarterHour: "15m", hour: "1h", secondsInDay: "1d"}[t.window]
}

// name is the metric's.
func (t tile) name() string {
	name := t.kind + "_" + t.windowName()
	if t.grouped {
		name += "_group"
	}
	return name
}

func (t tile) cellOf(e event) cell {
	at := cell{start: e.second - e.second%t.window}
	if t.grouped {
		at.group = e.group
	}
	return at
}

// definition returns the metric in YAML. Both arguments are further settings, each after a comma.
func (t tile) definition(ofMetric, ofMeasure string) string {
	if t.grouped {
		ofMetric += ", group_by: [group]"
	}
	if t.kind == "sum" {
		ofMeasure += ", field: value"
	}
	return fmt.Sprintf("{name: %s, dataset: %s, window: %s, share: %v%s, measures: [{name: x, kind: %s%s}]}",
		t.name(), dataset, t.windowName(), 1.0/dashboardTiles, ofMetric, t.kind, ofMeasure)
}

// board is a configuration of some tiles.
type board struct {
	tiles []tile
	yaml  string
}

func newBoard(accounting string, tiles []tile, define func(tile) string) board {
	var b strings.Builder
	fmt.Fprintf(&b, configurationHead+`    k: 5
    budget: {period: 1d, epsilon: %v, delta: %v, accounting: %s}
    fields: {group: {class: public}, value: {class: public}}
metrics:
`, dashboardEpsilon, dashboardDelta, accounting)
	for _, t := range tiles {
		fmt.Fprintf(&b, "  - %s\n", define(t))
	}
	return board{tiles, b.String()}
}

// learnedBoard has zCDP, and no bound typed.
func learnedBoard(tiles []tile) board {
	return newBoard("zcdp", tiles, func(t tile) string { return t.definition("", "") })
}

// typedBoard is the baseline: the basic ledger, Laplace noise, and each bound typed
// at the 95th percentile of a crowd. No user could know those without looking.
func typedBoard(tiles []tile, c crowd) board {
	return newBoard("basic", tiles, func(t tile) string {
		var cells, amounts []float64
		c.eachPerson(t, func(added map[cell]float64) {
			cells = append(cells, float64(len(added)))
			for _, amount := range added {
				amounts = append(amounts, amount)
			}
		})
		var ofMeasure string
		switch t.kind {
		case "count":
			ofMeasure = fmt.Sprintf(", max_events: %.0f", percentile(amounts, 95))
		case "sum": // a bound of 0 would be refused
			ofMeasure = fmt.Sprintf(", min_total: %f, max_total: %f", min(percentile(amounts, 5), 0), max(percentile(amounts, 95), 0.01))
		}
		return t.definition(fmt.Sprintf(", max_cells: %.0f", percentile(cells, 95)), ofMeasure)
	})
}

// percentile sorts values, and returns the least that so many in 100 do not pass.
func percentile(values []float64, p int) float64 {
	slices.Sort(values)
	return values[(len(values)*p+99)/100-1]
}

const sixths = 6

// tileScore is how one tile did on one day.
type tileScore struct {
	error       float64 // the absolute error over all cells, as a share of the true total
	hidden      float64 // the part of that which is in cells that did not show
	shown, held float64 // cells, and those of them whose interval holds the truth
	bound       float64 // the last that was learned
	firstShown  float64 // the start of the first window with a number, in seconds; the day's end if none has

	// In each sixth of the day, the totals of the cells that showed.
	released, truth [sixths]float64
}

// scoreTile compares one day's rows with the unbounded truth. A hidden cell counts as 0.
func scoreTile(rows []sink.Row, truth map[cell]float64) (tileScore, error) {
	s := tileScore{firstShown: secondsInDay}
	showed := map[cell]bool{}
	for _, row := range rows {
		if row.Status != sink.Released && row.Status != sink.Suppressed {
			return s, fmt.Errorf("the window of %s at %v is %s", row.Metric, row.Start, row.Status)
		}
		v, shows := row.Values["x"]
		if !shows {
			continue
		}
		at := cell{start: int32(row.Start.Unix() % secondsInDay)}
		if label, grouped := row.Group["group"]; grouped {
			group, err := strconv.ParseInt(label, 10, 32)
			if err != nil {
				return s, err
			}
			at.group = int32(group)
		}
		showed[at] = true

		s.error += math.Abs(v.Value - truth[at])
		s.shown++
		if v.Low <= truth[at] && truth[at] <= v.High {
			s.held++
		}
		s.bound = row.Bounds["x"].Learned
		s.firstShown = min(s.firstShown, float64(at.start))
		sixth := at.start * sixths / secondsInDay
		s.released[sixth] += v.Value
		s.truth[sixth] += truth[at]
	}

	var total float64
	for at, amount := range truth {
		total += math.Abs(amount)
		if !showed[at] {
			s.hidden += math.Abs(amount)
		}
	}
	if total == 0 {
		return s, errors.New("every true total is 0, so no error is a share of it")
	}
	s.error = (s.error + s.hidden) / total
	s.hidden /= total
	return s, nil
}

// scores is how some tiles did, on each of some days.
type scores map[tile][]tileScore

// add scores a day's rows, which are by their metric's name.
func (s scores) add(tiles []tile, rows map[string][]sink.Row, c crowd) error {
	for _, t := range tiles {
		score, err := scoreTile(rows[t.name()], c.truth(t))
		if err != nil {
			return err
		}
		s[t] = append(s[t], score)
	}
	return nil
}

// only returns the scores of one tile.
func (s scores) only(t tile) scores { return scores{t: s[t]} }

// mean returns a figure's mean over the tiles and the days.
func (s scores) mean(figure func(tileScore) float64) float64 {
	var figures []float64
	for _, days := range s {
		for _, score := range days {
			figures = append(figures, figure(score))
		}
	}
	return sum(figures) / float64(len(figures))
}

func (s scores) error() float64  { return s.mean(func(t tileScore) float64 { return t.error }) }
func (s scores) hidden() float64 { return s.mean(func(t tileScore) float64 { return t.hidden }) }
func (s scores) shown() float64  { return s.mean(func(t tileScore) float64 { return t.shown }) }

// coverage returns the share of all shown cells whose interval holds the truth.
func (s scores) coverage() float64 {
	return s.mean(func(t tileScore) float64 { return t.held }) / s.shown()
}

// dropped returns the share of the truth that the shown cells lack, in one sixth of
// the day. That is what bounding drops, give or take the noise.
// It is NaN where they hold under a hundredth of the day's total, and so show only noise.
func (s scores) dropped(sixth int) float64 {
	released := s.mean(func(t tileScore) float64 { return t.released[sixth] })
	truth := s.mean(func(t tileScore) float64 { return t.truth[sixth] })
	allDay := s.mean(func(t tileScore) float64 { return sum(t.truth[:]) })
	if math.Abs(truth) < math.Abs(allDay)/100 {
		return math.NaN()
	}
	return 1 - released/truth
}

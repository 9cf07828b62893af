package main

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

func logOf(t *testing.T, text string) (*eventLog, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "log.csv")
	Check(t, os.WriteFile(file, []byte(text), 0o600))
	return loadLog(file, "")
}

func TestACrowdLivesTheLogsPersonDaysAgain(t *testing.T) {
	// One person has two events on one day, the first at midnight, and one on the next.
	l := Must(logOf(t, "time,person,group,value\n0,a,x,1\n7200,a,y,2\n90000,a,x,5\n"))
	Equal(t, "the person-days", len(l.days), 2)

	var longDays, wrapped int
	for _, events := range l.crowd(1000, 1) {
		if len(events) == 1 {
			Equal(t, "that it is within half an hour of 01:00", events[0].second >= 1800 && events[0].second < 5400, true)
			continue
		}
		longDays++
		Equal(t, "the gap", (events[1].second-events[0].second+secondsInDay)%secondsInDay, 7200)
		if events[0].second > events[1].second {
			wrapped++
		}
	}
	if longDays < 400 || longDays > 600 || wrapped < 150 || wrapped > 350 {
		t.Errorf("%d of 1,000 live the first day, and %d of those start before midnight", longDays, wrapped)
	}
}

func TestABadLogSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                       `there is no column "person"`,
		"person,time,group\n":                    `there is no column "value"`,
		"person,time,group,value\n":              "has no events",
		"person,time,group,value\na,noon,x,1\n":  "line 2: time must be in Unix seconds",
		"person,time,group,value\na,100,x,NaN\n": "line 2: value must be a number",
	} {
		_, err := logOf(t, text)
		if err == nil {
			t.Fatalf("%q is read", text)
		}
		Contains(t, err, want)
	}
	_, err := loadLog("retail", t.TempDir())
	Equal(t, "that a public log which is absent is skipped", errors.Is(err, errNoData), true)
}

func TestATilesErrorCountsHiddenCellsAndIsAgainstTheUnboundedTruth(t *testing.T) {
	c := crowd{
		{{second: 10, group: 1, value: 30}, {second: 20, group: 1, value: 50}},
		{{second: 5 * hour, group: 2, value: 20}},
	}
	Equal(t, "the people", c.truth(tile{"people", hour, true})[cell{0, 1}], 1)
	Equal(t, "the count", c.truth(tile{"count", secondsInDay, false})[cell{}], 3)

	shown := sink.Row{
		Start: time.Unix(firstDay, 0), Status: sink.Released, Group: map[string]string{"group": "1"},
		Values: map[string]sink.Value{"x": {Value: 70, Low: 65, High: 75}},
	}
	got := Must(scoreTile([]sink.Row{shown}, c.truth(tile{"sum", hour, true})))
	Equal(t, "the score", got, tileScore{error: 0.3, hidden: 0.2, shown: 1, released: [sixths]float64{70}, truth: [sixths]float64{80}})
}

// Everyone has one event near noon, so each cell holds 5,000 people or more. An error
// of a tenth is over ten deviations of the noise, which luck gives less than once in a million runs.
func TestEachWayOfReleasingFollowsTheTruth(t *testing.T) {
	c := Must(logOf(t, "person,time,group,value\na,43200,x,7\n")).crowd(20_000, 1)
	tiles := []tile{{"count", quarterHour, false}, {"sum", hour, true}}
	ways := []scores{{}, {}, {}, {}}
	Check(t, typedBoard(tiles, c).run(c, ways[0]))
	Check(t, learnedBoard(tiles).run(c, ways[1]))
	Check(t, learnedBoard(tiles).serve([]crowd{c, c}, ways[2:]))
	for i, s := range ways {
		if !(s.error() > 0 && s.error() < 0.1 && math.Abs(s.dropped(3)) < 0.1) {
			t.Errorf("way %d has an error of %v, and lacks %v after noon", i, s.error(), s.dropped(3))
		}
	}
}

package starter

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

// Hints settle what a sample cannot. Each may be left empty.
type Hints struct {
	Person, Time, TimeFormat, Encoding string
	Zone                               *time.Location
	// Ask returns the index of the option that the operator picks. Without it, the question is an error.
	Ask func(*Question) (int, error)
}

// Draft is a first configuration.
type Draft struct {
	YAML     string
	Reasons  []string // why the person, the time and the event's id were chosen
	From, To string   // whole windows that cover the rows that were read, but for stray dates
	Whole    bool     // those were the whole file
	Thin     bool     // even the longest windows hold too few people for totals
}

// Write drafts a configuration for the events in r. The name is the file's.
func Write(r io.Reader, name string, h Hints) (*Draft, error) {
	stream, err := anyfile.Open(r, name, h.options())
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return draft(stream, name, h)
}

func draft(stream *decode.Stream, name string, h Hints) (*Draft, error) {
	s, err := readSample(stream)
	if err != nil {
		return nil, err
	}
	h = s.withLogHints(h)
	w := writer{sample: s, hints: h, dataset: datasetName(name), decimal: stream.Decimal}
	if err := w.chooseSettings(); err != nil {
		return nil, err
	}
	s.doubtPersonalLabels(w.person)
	w.writeDataset()
	// Standard input may never end, so only its sample is read.
	w.census, err = w.takeCensus(name != "-")
	if err != nil {
		return nil, err
	}
	longest, thin := w.writeMetrics()

	first, last := w.census.extent()
	grid := w.grid(longest)
	return &Draft{
		YAML:    w.String(),
		From:    w.day(grid.At(first).Start),
		To:      w.day(grid.At(last).End),
		Whole:   w.census.whole,
		Thin:    thin,
		Reasons: slices.Concat(w.person.why, w.whyTime, w.whyEventID),
	}, nil
}

type writer struct {
	strings.Builder
	*sample
	timing
	hints   Hints
	dataset string
	person  person
	census  *census

	eventID             *column
	whyTime, whyEventID reasons

	numbers       []*column
	amount, group *column
	decimal       decode.Decimal
}

// chooseSettings finds the person, the time and the event's id.
func (w *writer) chooseSettings() error {
	times, err := w.findTimes(w.hints)
	if err != nil {
		return err
	}
	w.person, err = w.choosePerson(w.datedRows(times), w.hints)
	if err != nil {
		return err
	}
	w.timing, w.whyTime, err = w.chooseTime(slices.Clone(times), w.person, w.hints)
	if err != nil {
		return err
	}
	w.eventID = w.messageID(w.person, times)
	if w.eventID != nil {
		w.whyEventID.add("The event's id is %s: it looks random, and only copies of an event share it. A copy counts once.", w.eventID)
	}
	return nil
}

func (w *writer) comment(why reasons) {
	for _, sentence := range why {
		w.line("    # %s", sentence)
	}
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) day(t int64) string {
	return time.Unix(t, 0).In(w.hints.zone()).Format(time.DateOnly)
}

func (w *writer) writeDataset() {
	w.line("# A first configuration, drafted from %d rows. Check each line before you spend any budget.", w.rows)
	w.line("data_dir: data")
	w.line("\ndatasets:\n  - name: %s", w.dataset)
	w.line("    # The privacy unit. It, the time and the period cannot change once the dataset is charged.")
	w.comment(w.person.why)
	w.line("    person: %s", w.person)
	if ids := w.person.placeholders(); ids != nil {
		w.line("    placeholder_ids: [%s]  # far too common to be one person", strings.Join(ids, ", "))
	}
	if w.eventID != nil {
		w.comment(w.whyEventID)
		w.line("    event_id: %s", w.eventID)
	}
	w.comment(w.whyTime)
	field := discover.Quote(w.fields[0])
	if len(w.fields) == 2 {
		field = "[" + field + ", " + discover.Quote(w.fields[1]) + "]"
	}
	w.line("    time:\n      field: %s", field)
	w.line("      zone: %s  # for calendar days, and for times written with no zone", w.hints.zone())
	if w.format != "" {
		w.line("      format: %q", w.format)
	}
	w.line("    k: 5  # no group of fewer people ever shows")
	w.line("    # All the metrics of one day share this. A lower epsilon means more privacy and more noise.")
	w.line("    budget: {period: 1d, epsilon: 1, delta: 1e-5, accounting: zcdp}")
	w.writeFields()
	w.writeInput()
}

// writeFields also picks the numbers, the amount and the group, which writeInput and writeMetrics need.
func (w *writer) writeFields() {
	isSetting := func(path string) bool {
		return w.person.has(path) || slices.Contains(w.fields, path)
	}
	w.line("    # Metrics may use public and internal fields, and sensitive ones through a mask.")
	// What no metric can reach, such as an array, is listed only if it is personal, or its keys are.
	listed := slices.DeleteFunc(slices.Clone(w.found), func(f discover.Field) bool {
		return isSetting(f.Path) || f.Kind == "" && f.Mask != config.MaskDrop && w.find(f.Path) == nil
	})
	w.WriteString(discover.Policy("    ", listed))
	for _, c := range w.columns {
		if isSetting(c.path) || w.find(c.path) != c {
			continue
		}
		isNumber := c.Type == config.TypeNumber
		if isNumber {
			w.numbers = append(w.numbers, c)
		}
		if isNumber && c.named(discover.AmountWords) && (w.amount == nil || w.amount.named("quantity qty")) {
			w.amount = c
		}
		if c.Class == config.Public && c.distinct() > 1 && (w.group == nil || c.distinct() < w.group.distinct()) {
			w.group = c
		}
	}
	if w.stream.Format.IsLog() {
		w.settleLog()
	}
}

func (w *writer) writeInput() {
	settings := w.formatSettings()
	if w.hints.Encoding != "" {
		settings = append(settings, "encoding: "+discover.Quote(w.hints.Encoding))
	}
	if w.refused(w.decimal, drop.AmbiguousNumber) > 0 {
		w.line("    # Numbers such as 1.234 or 1,234 can be read two ways. Check which mark is the decimal one.")
		badWithPoint := w.refused(decode.DecimalPoint, drop.BadNumber)
		badWithComma := w.refused(decode.DecimalComma, drop.BadNumber)
		w.decimal = decode.DecimalPoint
		if badWithComma < badWithPoint || badWithComma == badWithPoint && w.stream.Delimiter == ";" {
			w.decimal = decode.DecimalComma
		}
		settings = append(settings, fmt.Sprintf("decimal: %q", w.decimal))
	}
	if settings != nil {
		w.line("    input: {%s}", strings.Join(settings, ", "))
	}
}

// refused counts the numbers that a decimal mark leaves unread for one reason.
func (w *writer) refused(mark decode.Decimal, why drop.Reason) (n int) {
	for _, c := range w.numbers {
		for _, v := range c.values {
			if _, reason := v.Float(mark); reason == why {
				n++
			}
		}
	}
	return n
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func slug(s string) string {
	s = strings.Trim(notInName.ReplaceAllString(strings.ToLower(s), "_"), "_")
	return s[:min(len(s), 40)]
}

func datasetName(file string) string {
	base, _, _ := strings.Cut(filepath.Base(file), ".")
	if name := slug(base); discover.Quote(name) == name {
		return name
	}
	return "events"
}

package config

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Dataset is one stream of events, with its person field, field classes and budget.
type Dataset struct {
	Name       string           `json:"name"`
	Person     Person           `json:"person"`
	EventID    string           `json:"event_id" empty:"no"` // a person's repeat of it counts once
	Time       Time             `json:"time"`
	Closing    string           `json:"closing" empty:"no"`
	K          *int             `json:"k"`
	Grace      *Duration        `json:"grace"` // nil lets each metric's grow with its window
	MaxFuture  *Duration        `json:"max_future"`
	MaxCatchup *Duration        `json:"max_catchup"`
	MaxLabel   int              `json:"max_label" empty:"no"` // in bytes
	Budget     Budget           `json:"budget"`
	Input      Input            `json:"input"`
	Fields     map[string]Field `json:"fields"`
	Kafka      *KafkaSource     `json:"kafka"`
	Archive    *Archive         `json:"archive"`
	Exports    []Export         `json:"exports"`

	// Origins are the sites whose pages may send events, with a public key.
	Origins []string `json:"origins"`

	// PlaceholderIDs are values of Person that stand for nobody, besides the usual ones.
	PlaceholderIDs []string `json:"placeholder_ids"`

	MaxCells int `json:"-"` // limits.max_cells, which is the most that a metric takes by default

	clustered bool
}

// Time is where an event's time stands, and how it is written.
type Time struct {
	Field  []string `json:"field" short:"yes"` // one, or a date and a time of day
	Zone   Zone     `json:"zone"`
	Format string   `json:"format"`
}

// Archive is how long masked events are kept, and when they are anonymised.
type Archive struct {
	Keep           *Duration `json:"keep"`
	AnonymizeAfter *Duration `json:"anonymize_after"`
	Where          string    `json:"where"` // the events whose people are anonymised; by default all
}

// Input is how files are written.
type Input struct {
	Format    string         `json:"format"`
	Encoding  string         `json:"encoding"`
	Delimiter string         `json:"delimiter" empty:"no"`
	Decimal   decode.Decimal `json:"decimal" empty:"no"`
	Wrapper   string         `json:"wrapper,omitempty"`              // the array of events in a JSON object that has one
	Unnest    string         `json:"unnest,omitempty" empty:"no"`    // an array, each element of which is an event
	Multiline *bool          `json:"multiline,omitempty" empty:"no"` // whether a CSV cell may hold line breaks; nil leaves that to each row
}

// Periods returns the grid of budget periods, or false if there are none.
func (d *Dataset) Periods() (window.Grid, bool) {
	return window.Grid{Size: d.Budget.Period.Size, Zone: d.Time.Zone.Location}, !d.Budget.Period.IsZero()
}

// PeriodsOrDays returns the grid of budget periods or, if there are none, of days.
func (d *Dataset) PeriodsOrDays() window.Grid {
	periods, periodic := d.Periods()
	if !periodic {
		periods.Size, _ = window.ParseSize("1d")
	}
	return periods
}

// LeastDefaultGrace is the grace of the shortest windows, where none is set.
const LeastDefaultGrace = 10 * time.Second

// SendersGrace returns how long an event may take to come, if it is to count in
// every metric that has no grace of its own.
func (d *Dataset) SendersGrace() time.Duration { return d.Grace.or(LeastDefaultGrace).Duration }

// Options returns the settings for reading the dataset's files.
func (in Input) Options() decode.Options {
	format := decode.Format(in.Format)
	switch in.Format {
	case "jsonl":
		format = decode.JSON
	case "avro": // only Kafka carries it, and there each message says what it is
		format = decode.Detect
	}
	return decode.Options{Format: format, Encoding: in.Encoding, Delimiter: in.Delimiter, Decimal: in.Decimal, Multiline: in.Multiline, Wrapper: in.Wrapper}
}

// EventOptions returns the settings for reading what identifies the dataset's events. Its
// paths are the person's first field, the time's, the person's others and the event's id.
func (d *Dataset) EventOptions() decode.Options {
	o := d.Input.Options()
	o.Paths = slices.Concat(d.Person[:1], d.Time.Field, d.Person[1:])
	if d.EventID != "" {
		o.Paths = append(o.Paths, d.EventID)
	}
	o.Required = len(o.Paths)
	o.TimeParts = len(d.Time.Field)
	o.TimeFormat = d.Time.Format
	return o
}

// PersonSlots returns where the person's fields stand in the paths of [Dataset.EventOptions].
func (d *Dataset) PersonSlots() []int {
	slots := []int{0}
	for i := range d.Person[1:] {
		slots = append(slots, 1+len(d.Time.Field)+i)
	}
	return slots
}

func (d *Dataset) settle() *Error {
	d.K = cmp.Or(d.K, new(5))
	d.MaxFuture = d.MaxFuture.or(5 * time.Minute)
	d.MaxCatchup = d.MaxCatchup.or(24 * time.Hour)
	d.MaxLabel = cmp.Or(d.MaxLabel, 1024)
	d.Time.Zone.Location = cmp.Or(d.Time.Zone.Location, time.UTC)

	if err := CheckName("name", d.Name); err != nil {
		return err
	}
	if err := d.Person.check(); err != nil {
		return err
	}
	switch {
	case d.EventID != "" && d.Person.Has(d.EventID):
		return Errorf("event_id", "this is the person's field, so each person would have one event; name the field that is different in each event, such as messageId")
	case len(d.Time.Field) == 0 || len(d.Time.Field) > 2 || slices.Contains(d.Time.Field, ""):
		return Errorf("time.field", "name the field that holds the time, such as time: {field: ts}, or two: [date, clock]")
	case *d.K < 0 || *d.K > 1e9:
		return Errorf("k", "must be a number of people from 0 up, such as 5")
	case d.MaxLabel < 1 || d.MaxLabel > 4096:
		return Errorf("max_label", "must be from 1 to 4096 bytes")
	case d.MaxCatchup.Duration < time.Second:
		return Errorf("max_catchup", "must be 1s or more")
	case d.Archive != nil && d.Archive.Keep == nil:
		return Errorf("archive.keep", "say how long events are kept, such as keep: 30d")
	case d.Archive != nil && d.Archive.Where != "" && d.Archive.AnonymizeAfter == nil:
		return Errorf("archive.where", "this chooses what is anonymised; add anonymize_after, such as 7d")
	case d.Input.Format == "avro" && (d.Kafka == nil || d.Kafka.SchemaRegistry == nil):
		return Errorf("input.format", "Avro is read from Kafka; add kafka.schema_registry: {url: ...}")
	}
	if d.Time.Format != "" {
		var err error
		if d.Time.Format, err = decode.CheckTimeFormat(d.Time.Format); err != nil {
			return Errorf("time.format", "%v", err)
		}
	}
	if err := d.Budget.check(); err != nil {
		return err.Under("budget")
	}
	return cmp.Or(d.Input.settle(), d.settleFields(), d.settleUnnest(), d.checkClosing(), d.Kafka.check(), d.settleExports(), d.checkOrigins())
}

func (in *Input) settle() *Error {
	if in.Delimiter == "tab" || in.Delimiter == `\t` {
		in.Delimiter = "\t"
	}
	if in.Delimiter != decode.Whitespace && (utf8.RuneCountInString(in.Delimiter) > 1 || strings.ContainsAny(in.Delimiter, "\"\r\n")) {
		return Errorf("input.delimiter", `must be one character, such as ";" or "\t", or whitespace`)
	}
	if _, err := decode.Encoding(in.Encoding); err != nil {
		return Errorf("input.encoding", "%v", err)
	}
	if in.Decimal != decode.DecimalUnset && in.Decimal != decode.DecimalPoint && in.Decimal != decode.DecimalComma {
		return Errorf("input.decimal", `must be "." or ","`)
	}
	if strings.ContainsAny(in.Wrapper, `[]"\`) {
		return Errorf("input.wrapper", "must be the key of the array of events, such as batch, or a dotted path, such as data.events")
	}
	return oneOf("input.format", in.Format, "", "csv", "json", "jsonl", "parquet", "avro", "combined", "w3c")
}

// ParseTime reads the end of a range, such as a date, in the dataset's zone.
func (d *Dataset) ParseTime(setting, text string) (int64, *Error) {
	if _, err := time.Parse("2006-01", text); err == nil {
		text += "-01"
	}
	t, reason := decode.NewTimeReader(d.Time.Zone.Location, "").Read([]byte(text))
	if reason != drop.None {
		return 0, Errorf(setting, "needs a date or a time, such as 2026-03-01 or 2026-03-01T09:00:00Z")
	}
	return t, nil
}

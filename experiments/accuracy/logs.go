package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const secondsInDay = 86_400

// eventLog is a log cut into person-days, from which a crowd is made.
type eventLog struct {
	days [][]event // each is all that one person did on one day, in UTC

	dayOf   map[personDay]int
	groupOf map[string]int32
}

type personDay struct {
	person string
	day    int64
}

// event is one line of a log or of a crowd. People and groups are numbered.
type event struct {
	person int32 // only in a crowd
	second int32 // of its day
	group  int32
	value  float64
}

func newLog() *eventLog {
	return &eventLog{dayOf: map[personDay]int{}, groupOf: map[string]int32{}}
}

// add takes an event at a time in Unix seconds, which cannot be negative.
func (l *eventLog) add(person string, at int64, group string, value float64) {
	key := personDay{person, at / secondsInDay}
	if _, seen := l.dayOf[key]; !seen {
		l.dayOf[key] = len(l.days)
		l.days = append(l.days, nil)
	}
	if _, seen := l.groupOf[group]; !seen {
		l.groupOf[group] = int32(len(l.groupOf))
	}
	day := &l.days[l.dayOf[key]]
	*day = append(*day, event{second: int32(at % secondsInDay), group: l.groupOf[group], value: value})
}

// errNoData means that a public log is not there, which skips it.
var errNoData = errors.New("name a folder that holds it with -data or NOISEFLOOR_TEST_DATA")

// publicLogs are the logs that have a name, and the files that they are read from.
var publicLogs = map[string]struct {
	pattern string
	read    func(l *eventLog, file string) error
}{
	"wikipedia": {"wikipedia-edits.csv", (*eventLog).readPlain},
	"retail":    {"online-retail/*.csv", (*eventLog).readRetail},
	"cdnow":     {"CDNOW_master.txt", (*eventLog).readCDNOW},
}

// loadLog returns the generated log, a public one from a folder, or any CSV file
// with the columns person, time, group and value.
func loadLog(name, folder string) (*eventLog, error) {
	if name == "web" {
		return webLog(), nil
	}
	files := []string{name}
	read := (*eventLog).readPlain
	if public, known := publicLogs[name]; known {
		files, _ = filepath.Glob(filepath.Join(folder, public.pattern))
		if folder == "" || len(files) == 0 {
			return nil, fmt.Errorf("there is no %s; %w", public.pattern, errNoData)
		}
		read = public.read
	}

	l := newLog()
	for _, file := range files {
		err := read(l, file)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no log %q; give wikipedia, retail, cdnow, web or a CSV file", name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if len(l.days) == 0 {
		return nil, fmt.Errorf("%s has no events", name)
	}
	return l, nil
}

func (l *eventLog) readPlain(file string) error {
	return eachRow(file, []string{"person", "time", "group", "value"}, func(row []string) error {
		at, err := strconv.ParseFloat(row[1], 64)
		if err != nil || !(at >= 0 && at < 1e11) {
			return errors.New("time must be in Unix seconds")
		}
		value, err := finite("value", row[3])
		l.add(row[0], int64(at), row[2], value)
		return err
	})
}

// readRetail keeps the order lines that have a customer and are not returns.
func (l *eventLog) readRetail(file string) error {
	return eachRow(file, []string{"CustomerID", "InvoiceDate", "Country", "Quantity", "UnitPrice"}, func(row []string) error {
		at, timeErr := time.Parse(time.DateTime, row[1])
		quantity, quantityErr := finite("Quantity", row[3])
		price, priceErr := finite("UnitPrice", row[4])
		if row[0] != "" && quantity > 0 {
			l.add(row[0], at.Unix(), row[2], quantity*price)
		}
		return cmp.Or(timeErr, quantityErr, priceErr)
	})
}

// readCDNOW groups purchases by their number of discs. The file has only dates, so
// each purchase is given a time of day, the same at every reading.
func (l *eventLog) readCDNOW(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	_, purchases, _ := strings.Cut(string(text), "\n")
	for i, line := range slices.Collect(strings.Lines(purchases)) {
		row := strings.Fields(line)
		if len(row) != 4 {
			return fmt.Errorf("line %d must have a customer, a date, a number of discs and a value", i+2)
		}
		date, dateErr := time.Parse("20060102", row[1])
		value, valueErr := finite("dollar_value", row[3])
		if err := cmp.Or(dateErr, valueErr); err != nil {
			return fmt.Errorf("line %d: %w", i+2, err)
		}
		l.add(row[0], date.Unix()+int64(busyTime(random)), row[2], value)
	}
	return nil
}

// eachRow gives use the named columns of each row of a CSV file.
func eachRow(file string, columns []string, use func(row []string) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	reader := csv.NewReader(f)
	header, err := reader.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for _, name := range columns {
		if !slices.Contains(header, name) {
			return fmt.Errorf("there is no column %q; the first line must name %s", name, strings.Join(columns, ", "))
		}
	}

	row := make([]string, len(columns))
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, name := range columns {
			row[i] = record[slices.Index(header, name)]
		}
		if err := use(row); err != nil {
			line, _ := reader.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func finite(column, text string) (float64, error) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%s must be a number", column)
	}
	return v, nil
}

// webLog generates a day of a web site, the same each time. A visitor makes one or
// more visits, each of a few pages about a minute apart. The group is one of 200
// sections, and the value is a page's kilobytes. All three have long tails.
func webLog() *eventLog {
	const visitors = 30_000
	random := rand.New(rand.NewPCG(3, 4))
	visits := law{40, 1, 3.2}.sampler(random)
	pages := law{300, 4, 3.2}.sampler(random)
	sections := law{200, 1, 1.5}.sampler(random)

	l := newLog()
	for visitor := range visitors {
		for range visits.Uint64() + 1 {
			at := busyTime(random)
			section := sections.Uint64()
			for range pages.Uint64() + 1 {
				kilobytes := math.Round(40 * math.Exp(random.NormFloat64()))
				l.add(strconv.Itoa(visitor), int64(at)%secondsInDay, strconv.FormatUint(section, 10), kilobytes)
				at += 60 * random.ExpFloat64()
				if random.Float64() < 0.3 {
					section = sections.Uint64()
				}
			}
		}
	}
	return l
}

// busyTime draws a second of the day. 15:00 is four times as busy as 03:00.
func busyTime(random *rand.Rand) float64 {
	for {
		share := random.Float64()
		if 1.6*random.Float64() < 1+0.6*math.Cos(2*math.Pi*(share-15.0/24)) {
			return share * secondsInDay
		}
	}
}

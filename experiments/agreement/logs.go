package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// publicLog is one of the logs, as each program reads it. Its name is the dataset's and the table's.
type publicLog struct {
	name     string
	pattern  string // of its files, each of which starts with a header
	from, to string // a range that holds all its events
	dataset  string // its settings, but for its name and k
	// view selects from a file what the program would count: events with a person, and text trimmed.
	view string
}

var retail = &publicLog{
	name: "retail", pattern: "online-retail/*.csv", from: "2010-12-01", to: "2010-12-24",
	dataset: `person: CustomerID, time: {field: InvoiceDate}, budget: {period: 1d, epsilon: 100000, delta: 1e-3, accounting: zcdp},
      fields: {InvoiceNo: {class: internal, type: string}, StockCode: {class: public, type: string}, Description: public,
      Country: public, Quantity: {class: internal, type: number}, UnitPrice: internal}`,
	view: `SELECT * REPLACE (trim(Description) AS Description)
      FROM read_csv('%s', types = {InvoiceNo: 'VARCHAR', StockCode: 'VARCHAR'}) WHERE CustomerID IS NOT NULL`,
}

var cdnow = &publicLog{
	name: "cdnow", pattern: "CDNOW_master.txt", from: "1997-01-01", to: "1998-07-01",
	dataset: `person: customer_id, time: {field: date}, budget: {period: 1mo, epsilon: 100000, delta: 1e-3, accounting: zcdp},
      fields: {number_of_cds: {class: internal, type: number}, dollar_value: {class: internal, type: number}}`,
	view: `SELECT c[1] AS customer_id, strptime(c[2], '%%Y%%m%%d') AS date, c[3]::INT AS number_of_cds, c[4]::DOUBLE AS dollar_value
      FROM (SELECT regexp_split_to_array(trim(line), ' +') AS c FROM read_csv('%s', columns = {line: 'VARCHAR'}, header = true, delim = '|'))`,
}

func (l *publicLog) configuration() string {
	return fmt.Sprintf("data_dir: data\nkeys: {dir: keys}\ndatasets:\n  - {name: %s, k: 0, %s}\n", l.name, l.dataset)
}

func (l *publicLog) shuffled(dir string) string { return filepath.Join(dir, l.name+".txt") }

// shuffle writes the log as one file, with its lines in a new order each time.
func (l *publicLog) shuffle(data, dir string) error {
	files, _ := filepath.Glob(filepath.Join(data, l.pattern)) // a bad pattern finds none
	if len(files) == 0 {
		return fmt.Errorf("name a folder that holds %s with -data or NOISEFLOOR_TEST_DATA", l.pattern)
	}
	var header []byte
	var lines [][]byte
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		own := slices.Collect(bytes.Lines(text))
		header = own[0]
		lines = append(lines, own[1:]...)
	}
	rand.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })

	var whole bytes.Buffer
	for _, line := range slices.Insert(lines, 0, header) {
		whole.Write(bytes.TrimRight(line, "\r\n"))
		whole.WriteByte('\n')
	}
	return os.WriteFile(l.shuffled(dir), whole.Bytes(), 0o600)
}

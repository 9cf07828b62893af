package main

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// realData returns public files that are not part of the project.
func realData(t *testing.T, pattern string) []string {
	files := Must(filepath.Glob(filepath.Join(os.Getenv("NOISEFLOOR_TEST_DATA"), pattern)))
	if len(files) == 0 {
		t.Skipf("set NOISEFLOOR_TEST_DATA to a folder that holds %s", pattern)
	}
	return files
}

func runExample(t *testing.T, example string, args ...string) (rows []sink.Row) {
	file := WriteFile(t, t.TempDir(), example, "keys: {dir: keys}\n"+string(Must(os.ReadFile("../../examples/"+example))))
	out, err := exec.Command("noisefloor", append([]string{"run", "-c", file, "--format", "jsonl"}, args...)...).Output()
	Check(t, err)
	for line := range strings.Lines(string(out)) {
		var row sink.Row
		Check(t, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

// spending is what each customer spent in each cell, worked out with none of
// the program's code.
type spending map[string]map[string]float64

func (s spending) add(cell, customer string, amount float64) {
	if s[cell] == nil {
		s[cell] = map[string]float64{}
	}
	s[cell][customer] += amount
}

// agrees checks a row against the truth, with each customer's total held to the bound
// that the row gives. Noise passes 7.5 times its 95% margin once in 5 billion draws,
// and these tests look at fewer than 200.
func (s spending) agrees(t *testing.T, row sink.Row, cell string) {
	truths := map[string]float64{}
	for _, total := range s[cell] {
		truths["buyers"] += min(1, cmp.Or(row.Bounds["buyers"].Learned, 1))
		truths["revenue"] += min(total, row.Bounds["revenue"].Learned)
	}
	for name, truth := range truths {
		if v, shows := row.Values[name]; !shows || math.Abs(v.Value-truth) > 7.5*((v.High-v.Low)/2+0.5) {
			t.Errorf("%s: %s is %+v, and the truth %.2f", cell, name, v, truth)
		}
	}
}

func TestCDNOWAgreesWithAnIndependentCalculation(t *testing.T) {
	file, truth := realData(t, "CDNOW_master.txt")[0], spending{}
	for line := range strings.Lines(string(Must(os.ReadFile(file)))) {
		if f := strings.Fields(line); f[0] != "customer_id" {
			truth.add(f[1][:6], f[0], Must(strconv.ParseFloat(f[3], 64)))
		}
	}
	rows := runExample(t, "cdnow.yaml", "--from", "1997-01-01", "--to", "1998-07-01", file)
	Equal(t, "months", len(rows), 18)
	for _, row := range rows {
		truth.agrees(t, row, row.Start.Format("200601"))
	}
}

func TestOnlineRetailAgreesWithAnIndependentCalculation(t *testing.T) {
	files, truth := realData(t, "online-retail/*.csv"), spending{}
	for _, file := range files {
		for _, f := range Must(csv.NewReader(strings.NewReader(string(Must(os.ReadFile(file))))).ReadAll())[1:] {
			quantity, day, price, customer, country := Must(strconv.ParseFloat(f[3], 64)), f[4][:10], Must(strconv.ParseFloat(f[5], 64)), f[6], f[7]
			if customer == "" || quantity <= 0 {
				continue
			}
			truth.add(day+" "+country, customer, quantity*price)
		}
	}
	shown := map[string]bool{}
	for _, row := range runExample(t, "online-retail.yaml", append([]string{"--from", "2010-12-01", "--to", "2010-12-24"}, files...)...) {
		if cell := row.Start.Format("2006-01-02 ") + row.Group["Country"]; row.Status == sink.Released {
			truth.agrees(t, row, cell)
			shown[cell] = true
		}
	}
	for cell, customers := range truth {
		// The threshold is about 20 at a deviation of about 3, so luck hides 60 people less than once in 10^10.
		if len(customers) < 5 && shown[cell] || len(customers) >= 60 && !shown[cell] {
			t.Errorf("%s has %d customers, and shown is %v", cell, len(customers), shown[cell])
		}
	}
}

// At epsilon 100 neither count has any noise, but for a chance of 10^-8 over all the days.
func TestAQueryOverTheArchiveOfTheRetailDataAgreesWithRun(t *testing.T) {
	files, dir := realData(t, "online-retail/*.csv"), t.TempDir()
	p, c := serve(t, dir, `{keys: {dir: keys}, listen: "127.0.0.1:0", ops_listen: "127.0.0.1:0",
datasets: [{name: shop, person: CustomerID, time: {field: InvoiceDate, zone: Europe/London}, k: 0, archive: {keep: 36500d},
  budget: {period: 1d, epsilon: 300}, fields: {Country: public, Quantity: internal}}],
metrics: [{name: m, dataset: shop, window: 6h, where: Quantity > 0, group_by: [Country], groups: [[United Kingdom], [France]], max_cells: 1, epsilon: 100,
  measures: [{name: buyers, kind: people}]}]}`)
	for _, file := range files {
		c.Want(http.StatusOK, "POST /v1/datasets/shop/events", string(Must(os.ReadFile(file))))
	}
	Kill(p.Cmd)
	same := []string{"-c", dir + "/noisefloor.yaml", "--metric", "m", "--from", "2010-12-01", "--to", "2010-12-24", "--format", "csv"}
	asked, _ := command(append([]string{"query"}, same...)...)
	ran, _ := command(slices.Concat([]string{"run"}, same, files)...)
	Equal(t, "the query", asked, ran)
	Equal(t, "rows", strings.Count(asked, "released"), 23*4*2)
}

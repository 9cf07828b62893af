// Agreement asks the built program and DuckDB the same questions of two public logs,
// shuffled, and checks that their answers agree. The budget is so large that little noise
// is left. Run it with make agreement. docs/evidence.md gives the method.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/sink"
)

type experiment struct {
	program string
	data    string // the folder of the public logs
	dir     string // for the shuffled logs and the stores
}

func main() {
	log.SetFlags(0)
	var x experiment
	flag.StringVar(&x.program, "program", "bin/noisefloor", "the built program")
	flag.StringVar(&x.data, "data", os.Getenv("NOISEFLOOR_TEST_DATA"), "the folder of the public logs")
	only := flag.String("only", "", "run only the cases whose names have this text")
	flag.Parse()
	if err := x.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (x *experiment) run(only string) (err error) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		return errors.New("duckdb is not on PATH; conda-forge has it as duckdb-cli")
	}
	if x.dir, err = os.MkdirTemp("", "noisefloor-agreement-"); err != nil {
		return err
	}
	defer os.RemoveAll(x.dir)
	for _, l := range []*publicLog{retail, cdnow} {
		if err := l.shuffle(x.data, x.dir); err != nil {
			return err
		}
	}

	var passed, failed int
	fmt.Printf("%-44s %5s %7s %7s %13s\n", "case", "rows", "hidden", "values", "median error")
	for _, q := range slices.Concat(questions, kindsOfQuestion) {
		if !strings.Contains(q.name, only) {
			continue
		}
		found, err := x.ask(q)
		fmt.Printf("%-44s %5d %7d %7d %12.3f%%\n", q.log.name+": "+q.name, found.rows, found.hidden, len(found.errors), 100*found.medianError())
		if err != nil {
			fmt.Printf("  FAILED: %v\n", err)
			failed++
		} else {
			passed++
		}
	}
	fmt.Printf("%d passed, %d failed\n", passed, failed)
	if failed > 0 || passed == 0 {
		return errors.New("the answers do not all agree, or there were none")
	}
	return nil
}

func (x *experiment) ask(q question) (agreement, error) {
	exact, err := x.askDuckDB(q)
	if err != nil {
		return agreement{}, err
	}
	rows, err := x.askProgram(q)
	if err != nil {
		return agreement{}, err
	}
	return compare(q, rows, exact)
}

// askProgram asks over the files, with a store and so a budget of its own.
func (x *experiment) askProgram(q question) (rows []sink.Row, err error) {
	project, err := os.MkdirTemp(x.dir, "project-")
	if err != nil {
		return nil, err
	}
	definition := "dataset: " + q.log.name + "\n" + q.metric
	if q.sql != "" {
		quoted, _ := json.Marshal(q.sql) // of a string
		definition = "sql: " + string(quoted)
	}
	// Gaussian noise has the short tails that the comparison relies on.
	definition += "\nshare: 1\nnoise: gaussian\n"
	configuration := filepath.Join(project, "noisefloor.yaml")
	if err := os.WriteFile(configuration, []byte(q.log.configuration()), 0o600); err != nil {
		return nil, err
	}

	out, err := output(definition, x.program, "query", "-c", configuration, "--format", "jsonl",
		"--from", q.log.from, "--to", q.log.to, "-", q.log.shuffled(x.dir))
	for line := range bytes.Lines(out) {
		var row sink.Row
		err = cmp.Or(err, json.Unmarshal(line, &row))
		rows = append(rows, row)
	}
	return rows, err
}

// dateBin is the one function of the statements that DuckDB has under another name.
const dateBin = "CREATE MACRO date_bin(width, t, origin) AS time_bucket(width::INTERVAL, t, origin::TIMESTAMP);\n"

func (x *experiment) askDuckDB(q question) (rows []exactRow, err error) {
	view := fmt.Sprintf(q.log.view, strings.ReplaceAll(q.log.shuffled(x.dir), "'", "''"))
	script := fmt.Sprintf("%sCREATE VIEW %s AS %s;\n%s;\n", dateBin, q.log.name, view, cmp.Or(q.reference, q.sql))
	out, err := output(script, "duckdb", "-json", "-bail")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(out, &rows)
	return rows, err
}

func output(input, name string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", name, err, stderr.String())
	}
	return out, nil
}

package parquetfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func fixture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestParquetValuesReadAsTheyWouldInJSON(t *testing.T) {
	for _, name := range []string{"snappy.parquet", "zstd-v2.parquet"} {
		for column, want := range map[string]string{
			"big": "18446744073709551615", "unsigned": "4294967295", "tiny": "-5",
			"wall": "2024-03-13T09:00:00.25", "instant": "2024-03-13T07:00:00Z", "millis": "1969-12-31T23:59:59.5",
			"nanos": "2024-03-13T09:00:00.123456789", "day": "2024-03-13", "clock": "09:30:01",
			"small": "-0.99", "medium": "1234567.891", "large": "-12345678901234567890.50",
			"uuid": "123e4567-e89b-12d3-a456-426614174000", "flag": "true", "single": "0.1", "nan": "∅", "TIER": "gold", "bytes": "0xff00",
		} {
			got, err := read(strings.NewReader(fixture(t, name)), require(column))
			if err != nil || len(got) != 5000 || got[4999] != "5000: "+want {
				t.Errorf("%s of %s: got %d rows ending %q, %v; want %q", column, name, len(got), got[max(len(got)-1, 0):], err, want)
			}
		}
	}
}

func TestParquetColumnsStayInStepOverNullsAndRowGroups(t *testing.T) {
	var want []string
	for i := range 5000 {
		want = append(want, fmt.Sprintf("%d: %d|%s|%[2]d|∅", i+1, i%7, []string{"FR", "∅"}[i%2]))
	}
	o := decode.Options{Paths: []string{"id", "customer.geo.country", "id", "absent"}, Required: 3}
	wantRecords(t, fixture(t, "snappy.parquet"), o, want...)

	piped, err := read(iotest.HalfReader(strings.NewReader(fixture(t, "zstd-v2.parquet"))), o)
	if err != nil || !slices.Equal(piped, want) {
		t.Errorf("from a pipe: got %d rows, %v", len(piped), err)
	}
}

func TestSparksTimestampsAreInUTC(t *testing.T) {
	type row struct{ At deprecated.Int96 }
	const nanos = 9 * 3600 * 1_000_000_000
	const julianDay = 2460383
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{deprecated.Int96{nanos & 0xffffffff, nanos >> 32, julianDay}}}); err != nil {
		t.Fatal(err)
	}
	wantRecords(t, file.String(), require("At"), "1: 2024-03-13T09:00:00Z")
}

func TestAParquetFileThatWillNotDoSaysWhy(t *testing.T) {
	file := fixture(t, "snappy.parquet")
	wantFailure(t, file, require("user"), `no column "user"; the file has id, big`)
	wantFailure(t, file[:len(file)/2], require("id"), "not a whole Parquet file")
	wantFailure(t, file[:4]+strings.Repeat("\xff", 100)+file[104:], require("id"), "damaged")
}

func TestTheLimitOnSizeCountsParquetRowsOnceUnpacked(t *testing.T) {
	file := fixture(t, "zstd-v2.parquet")
	o := decode.Options{Paths: []string{"uuid"}, MaxBytes: 2 * int64(len(file))}
	if _, err := read(strings.NewReader(file), o); !errors.Is(err, decode.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAParquetColumnThatIsNotReadIsNotChecked(t *testing.T) {
	file := fixture(t, "snappy.parquet")
	damaged := file[:4] + strings.Repeat("\xff", 100) + file[104:] // the first column's first page
	if got, err := read(strings.NewReader(damaged), require("tiny")); err != nil || len(got) != 5000 {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

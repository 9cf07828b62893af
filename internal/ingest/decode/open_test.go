package decode

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal("cannot compress")
	}
	return b.String()
}

func zstandard(_ *testing.T, text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

func TestCompressedInputIsReadWholeOrFails(t *testing.T) {
	for name, compress := range map[string]func(*testing.T, string) string{"gzip": gzipped, "zstd": zstandard} {
		t.Run(name, func(t *testing.T) {
			joined := compress(t, "\ufeffid,city\n1,x\n") + compress(t, "2,y\n")
			wantRecords(t, joined, require("id"), "2: 1", "3: 2")

			long := compress(t, strings.Repeat("{\"id\":1}\n", 100_000))
			if _, err := read(strings.NewReader(long[:len(long)-5]), "", require("id")); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("a file cut short gives %v", err)
			}
			if _, err := read(strings.NewReader(long), "", Options{Paths: []string{"id"}, MaxBytes: 899_999}); !errors.Is(err, ErrTooLarge) {
				t.Errorf("a byte too many, once unpacked, gives %v", err)
			}
		})
	}
}

func TestOtherEncodingsAreReadByNameOrByTheirMark(t *testing.T) {
	for _, c := range []struct{ encoding, input, want string }{
		{"windows-1252", "c\ncaf\xe9\n", "café"},
		{"Latin-1", "c\ncaf\xe9\n", "café"},
		{"shift_jis", "c\n\x93\x8c\x8b\x9e\n", "東京"},
		{"utf-16le", "c\x00\n\x00\xe9\x00", "é"},
		{"", "\xff\xfec\x00\n\x00\xe9\x00", "é"},
		{"", "\xfe\xff\x00c\x00\n\x00\xe9", "é"},
		{"windows-1252", "\ufeffc\ncafé\n", "café"},
		{"utf-8-sig", "\ufeffc\ncaf\xe9\n", "bad_encoding"},
		{"", "c\ncaf\xe9\n", "bad_encoding"},
	} {
		wantRecords(t, c.input, Options{Encoding: c.encoding, Paths: []string{"c"}, Required: 1}, "2: "+c.want)
	}
}

func TestTheFormatComesFromTheSettingThenTheNameThenTheFirstByte(t *testing.T) {
	for _, c := range []struct {
		setting    Format
		name, head string
		want       Format
	}{
		{CSV, "a.json", "{", CSV},
		{Detect, "A.JSONL.gz", "oops", JSON},
		{Detect, "a.csv.zst", "{id},b", CSV},
		{Detect, "a.log", "{", JSON},
		{Detect, "-", "[ {", JSON},
		{Detect, "-", "[id],[ts]", CSV},
	} {
		if got := formatOf(c.setting, c.name, []byte(c.head)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOtherKindsOfFileAreNamed(t *testing.T) {
	for input, want := range map[string]string{
		"PK\x03\x04..":                         "zip archive or a spreadsheet",
		"\xd0\xcf\x11\xe0..":                   "spreadsheet",
		"\xfd7zXZ\x00":                         "xz",
		"BZh91AY&SY":                           "bzip2",
		"BZh11AY&SY":                           "bzip2",
		"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00": "without --long",
		"Obj\x01..":                            "Avro is read only from Kafka",
		gzipped(t, "PAR1\x15\x00"):             "Parquet file that was compressed again",
	} {
		wantFailure(t, input, require("id"), want)
	}
}

func TestAnEmptyInputHasNoRecords(t *testing.T) {
	for _, input := range []string{"", " \r\n", "\ufeff", "[]", "id,city", "id,city\n"} {
		wantRecords(t, input, require("id"))
	}
}

func TestAPipeThatTricklesIsReadInFull(t *testing.T) {
	got, err := read(iotest.OneByteReader(strings.NewReader(gzipped(t, "id,c\n1,x\n2,y"))), "-", require("id"))
	if err != nil || !slices.Equal(got, []string{"2: 1", "3: 2"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFailedReadIsNeverTakenForTheEnd(t *testing.T) {
	failure := errors.New("the disk failed")
	for _, rows := range []int{0, 1, ChunkSize / 8} {
		input := io.MultiReader(strings.NewReader(strings.Repeat("{\"id\":1}\n", rows)), iotest.ErrReader(failure))
		if _, err := read(input, "", require("id")); !errors.Is(err, failure) {
			t.Errorf("after %d rows: got %v", rows, err)
		}
	}
}

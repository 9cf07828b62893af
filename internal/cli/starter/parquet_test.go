package starter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestADraftForParquetUsesOnlyWhatARunCanRead(t *testing.T) {
	type user struct{ ID int }
	type row struct {
		Attrs map[string]string
		Tags  []string
		User  *user
		Date  string
	}
	var rows []row
	for n := range sampleSize {
		rows = append(rows, row{map[string]string{"country": "ab"[n%2:][:1]}, []string{"x"}, &user{n + 1}, fmt.Sprint("2024-03-", 11+n%4)})
	}
	var file strings.Builder
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	draft, err := Write(strings.NewReader(file.String()), "orders.parquet", Hints{})
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(draft.YAML, "person: User.ID") || strings.Contains(draft.YAML, "Attrs") {
		t.Errorf("the draft is:\n%s", draft.YAML)
	}
	readWith(t, draft.YAML, file.String())
}

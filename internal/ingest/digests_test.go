package ingest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func TestTokensAndDigestsThatArePutOffAreThoseMadeAtOnce(t *testing.T) {
	r := router(t, "ts", "group_by: [code, country], "+people)
	var records []decode.Record
	var ids []string
	for i := range 3 * fewestQueued {
		id := strings.Repeat("p", i%90) + fmt.Sprint(i+1)
		label := strings.Repeat("x", i%40) // two make keys on both sides of longKey
		ts := now.Unix()
		if i%7 == 0 {
			ts = 0 // it is dropped, and must not put the others out of step
		} else {
			ids = append(ids, id)
		}
		records = append(records, decode.Record{Data: fmt.Appendf(nil, `{"id":%q,"ts":%d,"code":%q,"country":%[3]q}`, id, ts, label)})
	}

	w := r.NewWorker(decode.NewJSONParser(r.paths), decode.JSON, "")
	b := r.NewBatch()
	w.Route("", records[:2], b) // too few to queue
	w.Route("", records[2:100], b)
	w.Route("", records[100:], b)
	if len(b.Selections[0].Rows) != len(ids) {
		t.Fatalf("there are %d rows, and not %d", len(b.Selections[0].Rows), len(ids))
	}
	for i, row := range b.Selections[0].Rows {
		if b.Events[row.Event].Person != tokeniser.Person([]byte(ids[i])) || b.Group(row).Digest != tokeniser.Group(b.Key(row)) {
			t.Errorf("%s in %q has the wrong token or digest", ids[i], b.Key(row))
		}
	}
}

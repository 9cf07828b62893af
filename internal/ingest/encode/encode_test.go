package encode

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

func TestJSONKeepsTheOrderOfKeysAndTheDigitsOfNumbers(t *testing.T) {
	const record = `{"z":1.50,"a":[null,true,{"say \"hi\"":"<é>\n\\"}],"id":12345678901234567890,"none":{}}`
	node, reason := decode.NewJSONParser(nil).Whole([]byte(record))
	if reason != drop.None {
		t.Fatal(reason)
	}
	if got := string(JSON([]byte("> "), node)); got != "> "+record {
		t.Errorf("got %s", got)
	}
}

func TestACellStaysOneCellAndIsNoFormula(t *testing.T) {
	for _, c := range []struct {
		delimiter string
		cells     []string
		want      string
	}{
		{",", []string{"a;b", "", "c,d", `say "hi"`, "x\ny"}, `a;b,,"c,d","say ""hi""","x` + "\n" + `y"`},
		{";", []string{"a;b", "c,d"}, `"a;b";c,d`},
		{decode.Whitespace, []string{"a b", "", "c"}, `"a b" "" c`},
		{",", []string{""}, `""`},
		{",", []string{"=1+1", "@SUM(A1)", "-5", "+44 20 7946 0958"}, `'=1+1,'@SUM(A1),-5,+44 20 7946 0958`},
	} {
		var row decode.Node
		for _, cell := range c.cells {
			row.Children = append(row.Children, decode.Node{Value: decode.Value{Kind: decode.Text, Text: []byte(cell)}})
		}
		if got := string(CSV(c.delimiter)(nil, row)); got != c.want {
			t.Errorf("%q\n got %s\nwant %s", c.cells, got, c.want)
		}
	}
}

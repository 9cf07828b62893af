package mask

import (
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func TestAPlaceholderIsNoPerson(t *testing.T) {
	for _, id := range []string{
		"undefined", "Undefined", " ANONYMOUS ", "(not set)", "(Not Set)", "\u00a0unknown", "-", "--", "—", "?",
		"NONE", "nULL", "<nil>", "[object Object]", "#n/a", "{}", "guest",
		"00000000-0000-0000-0000-000000000000", "{00000000-0000-0000-0000-000000000000}", "00000000000000000000000000000000",
	} {
		if got := PersonID(text([]byte(id))); got != nil {
			t.Errorf("%q is the person %q", id, got)
		}
	}
}

func TestAnIDThatCanBeRealIsAPerson(t *testing.T) {
	for _, id := range []string{"0", "000", "-1", "anonymous7", "anonymous@example.com", "Nana", "guest-ann", "李", "00000000-0000-0000-0000-000000000001"} {
		if PersonID(text([]byte(id))) == nil {
			t.Errorf("%q is no person", id)
		}
	}
}

func TestADatasetListsItsOwnPlaceholders(t *testing.T) {
	p := NewPolicy(&config.Dataset{Name: "shop", Person: config.Person{"user"}, PlaceholderIDs: []string{"00", "Kiosk", "9999.0"}}, []byte("key"), nil)
	for id, isPerson := range map[string]bool{"0": false, "0.0": false, "KIOSK": false, "09999": false, "undefined": false, "kiosk2": true, "99990": true} {
		value := text([]byte(id))
		record := decode.Node{Value: decode.Value{Kind: decode.Object}, Children: []decode.Node{{Name: "user", Value: value}}}
		p.View(config.Public, decode.JSON).Apply(&record, NoTime)
		for what, got := range map[string][]byte{"id": p.PersonID(value), "export key": p.PersonToken(value), "masked field": record.Children[0].Text} {
			if (got != nil) != isPerson {
				t.Errorf("the %s of %q is %q", what, id, got)
			}
		}
	}
}

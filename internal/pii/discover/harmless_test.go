package discover

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
)

// judged returns the report on a field in which each of the values, parted by |, occurs often.
func judged(t *testing.T, d config.Discovery, name, values string) Field {
	t.Helper()
	var rows strings.Builder
	for value := range strings.SplitSeq(values, "|") {
		if err := json.NewEncoder(&rows).Encode(map[string]string{name: value}); err != nil {
			t.Fatal(err)
		}
	}
	p, _ := read(t, d, strings.Repeat(rows.String(), 20))
	return p.Fields()[0]
}

func wantDropped(t *testing.T, kind pii.Kind, name, values string) {
	t.Helper()
	f := judged(t, config.Discovery{}, name, values)
	if f.Kind != kind || f.Class != config.Confidential || f.Mask != config.MaskDrop {
		t.Errorf("%s of %s: got %+v, want %s dropped", name, values, f, kind)
	}
}

func TestASpecialCategoryIsKnownByItsName(t *testing.T) {
	for kind, names := range map[pii.Kind]string{
		pii.Health:    "diagnosis primaryDx ICD10 hivstatus isdiabetic HbA1c cd4_count medical.status sick_days Schwerbehinderung enfermedad 诊断结果",
		pii.Religion:  "religion FAITHGROUP Konfession religión wyznanie tithe_amount",
		pii.Ethnicity: "race ethnic_group profile.Ethnizität nationality country_of_birth",
		pii.Politics:  "party partyAffiliation voted_for Parteizugehörigkeit partido",
		pii.Union:     "unionmember union_dues Gewerkschaft syndiqué",
		pii.SexLife:   "sexual_orientation orientation is_lgbtq orientamento",
	} {
		for name := range strings.FieldsSeq(names) {
			for _, values := range []string{"yes|no", "1|2|3", "active|inactive"} {
				wantDropped(t, kind, name, values)
			}
		}
	}
}

func TestASpecialCategoryIsKnownByItsValues(t *testing.T) {
	for kind, columns := range map[pii.Kind][]string{
		pii.Health:    {"E11.9|I10|J45.909", "E11|I10|J45", "Metformin|Sertraline 50mg", "Asthma|none", "Oncology|Cardiology", "A+|O-|AB+"},
		pii.Religion:  {"Catholic|Muslim|None", "katholisch|evangelisch"},
		pii.Ethnicity: {"White|Black|Asian", "Hispanic or Latino|Other"},
		pii.Politics:  {"Labour|Conservative|Green", "SPD|CDU", "Democrat|Republican"},
		pii.Union:     {"Unison|GMB|none", "IG Metall|ver.di"},
		pii.SexLife:   {"Straight|Gay|Bi", "hétérosexuelle|lesbienne"},
	} {
		for _, values := range columns {
			for _, name := range []string{"group", "c7", "product", "department"} {
				wantDropped(t, kind, name, values)
			}
		}
	}
}

func TestAFieldInDoubtStaysUnlisted(t *testing.T) {
	for _, c := range [][2]string{
		// Special categories that no list knows, or that are coded.
		{"group", "Mandaean|Samaritan"}, {"c4", "D|R|I"}, {"q8", "1|2|3"}, {"q9", "yes|no"}, {"status", "Y|N"}, {"on_arv", "true|false"},
		{"gleason", "low|high"}, {"sys", "120|135"}, {"moca_total", "4|17"}, {"weight", "71.5|88.2"}, {"edd", "2026-08-01|2026-09-12"},
		{"page", "/|/a|/b|/c|/d|/about/hiv"}, {"birth_city", "Rome|Lagos"}, {"category", "Groceries|Fuel|Rent|Political donation"},
		// Identifiers.
		{"badge", "1037|1074"}, {"seat", "1037|1074"}, {"locker", "L-17|L-18"}, {"value", "4711001|4711002"}, {"store_manager", "ovane|ithorn"},
		{"team", "Red|Blue|Amber|Teal|Ann Smith"}, {"url", "/|/u/ottoline"}, {"branch", "20-4711001|20-4711002"},
		// Text and structures.
		{"note", "ok|pending"}, {"c1", "fine|late|Ottoline Vane of Rose Cottage, on 415-555-0132"},
		{"event", `{"by":"Ottoline Vane"}|{}`}, {"extra", `{"by":"Ottoline Vane","to":"o@example.com"}`},
		{"ship_date", strings.Repeat("2026-03-04|", 30) + "ask Ottoline"},
	} {
		f := judged(t, config.Discovery{}, c[0], c[1])
		if !f.Unlisted || f.Mask != "" || f.isClear() {
			t.Errorf("%s of %s: got %+v", c[0], c[1], f)
		}
	}
}

func TestOrdinaryFieldsAreClear(t *testing.T) {
	for _, c := range [][2]string{
		{"Country", "United Kingdom|EIRE|Channel Islands"}, {"c9", "FR|DE|GB"}, {"c2", "iOS|Android"}, {"group", "#en.wikipedia|#vi.wikipedia"},
		{"city", "San Jose|Islamabad"}, {"colour", "Black|White"}, {"store_id", "S01|S02|S03"}, {"category", "Books|Home & Garden"},
		{"order_status", "picked|boxed"}, {"status", "200|404"}, {"is_gift", "yes|no"}, {"variant", "control|treatment"}, {"Währung", "EUR|CHF"},
		{"unitprice", "2.5|14.9"}, {"number_of_cds", "1|2"}, {"latency_ms", "12|340"}, {"party_size", "2|4"}, {"parcel_weight", "1.5|2"},
		{"ship_date", "2026-03-04|2026-03-05"},
	} {
		if f := judged(t, config.Discovery{}, c[0], c[1]); !f.isClear() {
			t.Errorf("%s of %s: got %+v", c[0], c[1], f)
		}
	}
}

func TestAPatientsProductIsNotTakenOnTrust(t *testing.T) {
	for person, want := range map[string]bool{"customer": true, "patient": false} {
		p, _ := read(t, config.Discovery{}, "product,"+person+"\n"+repeat("Zorvex,<n>\nQuillium,<n>", 20))
		if f := p.Fields()[0]; f.isClear() != want {
			t.Errorf("for a %s: got %+v", person, f)
		}
	}
}

func TestAnOverrideVouchesForAField(t *testing.T) {
	d := config.Discovery{Overrides: map[string]string{"race": config.NotPersonal, "c7": "health"}}
	if f := judged(t, d, "race", "Monza|Spa"); f.Class != config.Public {
		t.Errorf("got %+v", f)
	}
	if f := judged(t, d, "c7", "1|2"); f.Mask != config.MaskDrop {
		t.Errorf("got %+v", f)
	}
}

func TestWordsAmongPhoneNumbersAreNotPartlyShown(t *testing.T) {
	if f := judged(t, config.Discovery{}, "phone", "415-555-0132|415-555-0133|ask Ottoline Vane"); f.Mask != config.MaskRedact {
		t.Errorf("got %+v", f)
	}
}

func TestAPolicyQuotesNoKeyThatMayBeAName(t *testing.T) {
	for _, input := range []string{
		`{"shares":{"ottoline":1,"ignatius":2}}`,
		`{"paid":{"maria_ottoline":1,"total":2,"john_ignatius":3}}`,
		`{"amount":{"ottoline":1}}` + "\n" + `{"amount":{"ignatius":1}}` + "\n" + `{"amount":{"quill":1}}`,
		`{"n":1,"ottoline":1}` + "\n" + `{"n":1,"ignatius":1}` + "\n" + `{"n":1,"quill":1}`,
		`{"by":{"ottoline":{"price":1,"country":"France"},"ignatius":{"price":2,"to":"a@example.com"}}}`,
		`{"to":{"ottoline":"o@example.com","ignatius":"i@example.com"}}`,
		`{"to":{"Ottoline Vane":"12 High Street","Ignatius Thorn":"3 Mill Lane"}}`,
		`{"price":{"ottoline":1.5,"ignatius":2.5}}`,
	} {
		p, _ := read(t, config.Discovery{}, input)
		policy := strings.ToLower(Policy("", p.Fields()))
		if strings.Contains(policy, "ottoline") || strings.Contains(policy, "ignatius") {
			t.Errorf("%s gives\n%s", input, policy)
		}
	}
}

package discover

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

func read(t *testing.T, d config.Discovery, input string) (*Profile, Reading) {
	t.Helper()
	stream, err := decode.Open(strings.NewReader(input), "", decode.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := NewProfile(d)
	r, err := p.AddStream(stream, 0)
	if err != nil || r.Rows == 0 || r.Unreadable > 0 {
		t.Fatalf("%+v, %v", r, err)
	}
	return p, r
}

// summary writes each field as path=kind, with ~ before a kind that is only in parts of it.
func summary(p *Profile) string {
	var all []string
	for _, f := range p.Fields() {
		switch {
		case f.Contains != nil:
			f.Path += "=~" + f.Kinds()
		case f.Kind != "":
			f.Path += "=" + f.Kinds()
		}
		all = append(all, f.Path)
	}
	return strings.Join(all, " ")
}

// repeat returns n lines, in which <n> is the line's number.
func repeat(line string, n int) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(line, "<n>", fmt.Sprint(i)) + "\n")
	}
	return b.String()
}

func TestNamesAndValuesTogetherGiveAKind(t *testing.T) {
	const (
		persons  = "Ann Smith|Bartholomew Quill|José García|Ottoline van Dyck"
		rare     = "Bartholomew Quill|Ottoline Vane|Ignatius Thorn"
		products = "Red Mug|Charlotte Bag|Blue Lamp|Steel Kettle|Oak Table"
		phones   = "4155550132|2025550143|6175550188"
		days     = "1951-03-04|1984-11-30|2001-07-15"
		uuids    = "6d92078a-8246-4ba4-ae5b-76104861e7dc|38400000-8cf0-11bd-b23e-10b96e40000d"
	)
	for _, c := range [][3]string{
		{"E-Mail", "ann@example.com", "email"}, {"c1", "ann@example.com|none given|bo@example.org", "email"},
		{"email_sha256", "da39a3ee5e6b4b0d3255bfef95601890afd80709", "email"}, {"email_verified", "true|false", ""}, {"email", "yes|no", ""},
		{"homePhone", phones, "phone"}, {"BILLINGPHONE", phones, "phone"}, {"Téléphone", "0199001234", "phone"}, {"手机号", "13812341234", "phone"},
		{"c2", "13812341234.0|13912341234.0", "phone"}, {"c3", phones, ""}, {"order_no", "13812341234|13812341235", ""}, {"phone_type", "home|work", ""},
		{"mobile", "Android|iOS", ""}, {"headphone", products, ""},
		{"c4", "4111 1111 1111 1111", "card"}, {"card", "411111******1111", "card"}, {"card", "visa|amex", ""},
		{"ts", "1748503543012", ""}, {"ref", "4111111111111111|4111111111111112|4111111111111113", ""},
		{"konto", "DE89370400440532013000", "iban"}, {"SSN", "078051120", "ssn"}, {"c5", "11010519491231002X", "cn_id"}, {"passport_no", "X1234567", "national_id"},
		{"src", "192.0.2.0|2001:db8::1", "ip"}, {"ip_address", "192.0.2.1", "ip"}, {"app_version", "1.2.3.4", ""}, {"ip_country", "FR|DE", ""},
		{"c6", "00:1a:2b:3c:4d:5e", "mac"}, {"idfa", uuids, "device_id"}, {"request_id", uuids, ""}, {"device", "phone|tablet", ""},
		{"c7", "352099001761481|356938035643809|353918057929438", "device_id"},
		{"pickup_lat", "51.5074|48.8566", "coordinates"}, {"经度", "116.40|121.47", "coordinates"}, {"c8", "51.5074, -0.1278", "coordinates"},
		{"position_lat", "51.51", "coordinates"}, {"pickup_long", "-0.127758|2.352222", "coordinates"}, {"loc", "12|340", ""},
		{"Geb.-Datum", "04.03.2021", "birth_date"}, {"MRN", "4711001|4711002", "national_id"}, {"caller", phones, "phone"}, {"caller", "main.go:12", ""},
		{"position", "1.5|2.5", ""}, {"avg_position", "3.141592", ""}, {"location", "London|Paris", ""}, {"price", "51.5074", ""},
		{"dob", "04/03/1951", "birth_date"}, {"出生日期", "19841130", "birth_date"}, {"c9", days, "birth_date"}, {"release_date", days, ""}, {"birth_place", "Rome", ""},
		{"name", persons, "name"}, {"c10", persons, "name"}, {"c11", "王伟|李秀英|张敏", "name"}, {"customer_name", rare, "name"}, {"姓名", "欧阳修", "name"},
		{"Nachname", "Quill", "name"}, {"name", products, ""}, {"product_name", persons, ""}, {"c12", products, ""}, {"商品名称", "白菜|黄瓜|金针菇", ""},
		{"name", "白菜|苹果|大米|黄瓜", ""}, {"city", "Austin|Paris|New York|Leeds", ""},
		{"user_name", "ann_s", "username"}, {"login", "ann_s|bo77", "username"}, {"user_agent", "curl/8|Wget/1", ""}, {"last_login", "2024-03-01", ""},
		{"address", "Rose Cottage, Upper Slaughter", "address"}, {"c13", "12 High Street|Hauptstraße 5|北京市朝阳区建国路88号", "address"},
		{"zip", "02134", "address"}, {"address_id", "12|13", ""}, {"address", "https://example.com/a", ""},
		{"password", "hunter2", "secret"}, {"token", "a81b9c2d-x7Qm4Zp0Lk", "secret"}, {"token", "the|cat", ""}, {"input_tokens", "120|340", ""},
		{"note", "late|ring 415-555-0132|to ann@example.com|or bo@example.com|fine", "~email, phone"},
	} {
		var input string
		for value := range strings.SplitSeq(c[1], "|") {
			input += fmt.Sprintf("{%q:%q}\n", c[0], value)
		}
		p, _ := read(t, config.Discovery{}, input)
		if got, want := summary(p), strings.TrimSuffix(c[0]+"="+c[2], "="); got != want {
			t.Errorf("%s: got %s, want %s", c[1], got, want)
		}
	}
}

func TestFieldsAreFoundAtAnyDepthAndKeysThatAreDataAreHidden(t *testing.T) {
	for _, c := range [][2]string{
		{`{"items":[{"name":"Red Mug","to":"a@example.com"}],"tags":["a"],"m":[[1]]}`, "items[].name items[].to=email tags[] m[][]"},
		{`{"customer":{"name":"Ottoline Vane","phone":{"number":"4155550132","type":"home"}}}`, "customer.name=name customer.phone.number=phone customer.phone.type"},
		{`{"name":{"first":"Ottoline"},"geo":{"coordinates":[51.5,-0.12]},"address":{"line1":"The Mill","country":"UK"}}`, "name.first=name geo.coordinates[]=coordinates address.line1=address address.country"},
		{`{"name":"Ottoline Vane","email":"o@example.com"}`, "name=name email=email"},
		{`{"name":"Red Mug","sku":"A1","email":"o@example.com"}`, "name sku email=email"},
		{`{"votes":{"ann@example.com":{"ip":"192.0.2.1"},"bo":{"ip":"192.0.2.2"}}}`, "votes=~email votes.*.ip=ip"},
		{`{"ann@example.com":1,"total":2}`, "total *=~email"},
		{`{"Grace Period":1,"付款":{"方式":"现金"}}`, "Grace Period 付款.方式"},
		{`{"scores":{"Ann Smith":1,"Ottoline Vane":2}}`, "scores=~name scores.*"},
		{`{"users":{"ottoline":{"age":3}},"by_user":{"quill":1}}`, "users users.*.age by_user by_user.*"},
		{repeat(`{"seen":{"total":1,"user<n>":1}}`, 50), "seen.total seen seen.*"},
	} {
		if p, _ := read(t, config.Discovery{}, c[0]); summary(p) != c[1] {
			t.Errorf("%.80s\n got %s\nwant %s", c[0], summary(p), c[1])
		}
	}
}

func TestAFirstRowOfDataIsNotTakenForAHeader(t *testing.T) {
	for input, want := range map[string]bool{
		"x,ann@example.com\ny,\n":                         true,
		"ottoline,17850\nquill,17851\n":                   true,
		"ottoline,2024-03-01\nquill,2024-03-02\n":         true,
		"Ann Smith,London\nOttoline Vane,Leeds\n":         true,
		"ottoline,London\nquill,London\n":                 true,
		"country,2023,2024\nFR,1,2\n":                     false,
		"user,10,20\nann,5,6\n":                           false,
		"付款人,方式\n王伟,现金\n":                                 false,
		"0,1\n5,6\n":                                      false,
		"Full Name,Street 1\nAnn Smith,12 High Street\n":  false,
		"user,page\nann,/\nuser,page\nbo,/\n":             false,
		"姓名,金额,余额,高度\n王伟,1,2,3\n":                         false,
		"Sales Rep,Ship Mode\nAnn Smith,Standard Class\n": false,
	} {
		p, r := read(t, config.Discovery{}, input)
		if r.NoHeader != want || want && !strings.HasPrefix(summary(p), "column 1") {
			t.Errorf("%q: got %v, and %s", input, r.NoHeader, summary(p))
		}
	}
}

func TestAProfileIsBounded(t *testing.T) {
	p, _ := read(t, config.Discovery{}, repeat(`{"n":<n>,"k<n>":{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1}}`, 2000))
	if !p.Full() || p.nodes > maxNodes || len(p.root.byKey["n"].values.distinct) > maxDistinct+1 {
		t.Errorf("full is %v, with %d nodes", p.Full(), p.nodes)
	}
}

func TestRulesAndOverridesMakeAPolicyThatLoads(t *testing.T) {
	d := config.Discovery{
		Rules: []config.Rule{
			{Kind: "staff_id", Pattern: `\bE\d{4}\b`}, {Kind: "health", Name: "^diagnos", Class: config.Confidential}, {Kind: "ip", Name: "^peer$", Class: config.Confidential},
		},
		Overrides: map[string]string{"Server": "none", "x": "name"},
	}
	p, _ := read(t, d, `{"by":"E1234","memo":"ask E1234","Diagnosis":"flu","peer":1,"server":"192.0.2.1","x":"q","Price: net":[1],"To":1,"to":"a@example.com","":2}`)
	want := `  fields:
    by: {class: sensitive, mask: token}  # staff_id: by its values
    Diagnosis: {class: confidential, mask: drop}  # health: by its name, under a rule
    peer: {class: confidential, mask: drop}  # ip: by its name, under a rule
    x: {class: sensitive, mask: redact}  # name: an override
    "Price: net[]": {class: internal, type: number}  # numbers
    to: {class: sensitive, mask: token}  # email: by its values
    # These are in doubt, so they stay unlisted and redacted. List any that you know to be harmless:
    #   memo (staff_id: in some of its text)
    #   server (an override)
`
	got := Policy("  ", p.Fields())
	if _, err := config.Parse("n.yaml", []byte("datasets:\n- name: a\n  person: id\n  time: ts\n  budget: {epsilon: 1}\n"+got)); err != nil || got != want {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestASchemaIsJudgedByItsNames(t *testing.T) {
	p := NewProfile(config.Discovery{})
	p.AddSchema(avro.MustParse(`{"type":"record","name":"Order","fields":[
		{"name":"email","type":["null","string"]}, {"name":"has_phone","type":"boolean"}, {"name":"lat","type":"double"},
		{"name":"items","type":{"type":"array","items":{"type":"record","name":"Item","fields":[{"name":"name","type":"string"}]}}},
		{"name":"labels","type":{"type":"map","values":"string"}},
		{"name":"group","type":{"type":"enum","name":"Group","symbols":["CATHOLIC","SIKH"]}}, {"name":"previous","type":["null","Order"]}]}`))
	if got, want := summary(p), "email=email has_phone lat=coordinates items[].name labels labels.* group=religion"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheRetailSetsHaveNoFinding(t *testing.T) {
	for _, pattern := range []string{"online-retail/*.csv", "CDNOW_master.txt"} {
		files, _ := filepath.Glob(filepath.Join(os.Getenv("NOISEFLOOR_TEST_DATA"), pattern))
		if len(files) == 0 {
			t.Skipf("set NOISEFLOOR_TEST_DATA to a folder that holds %s", pattern)
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			// With no header, the values alone must clear them too.
			_, rows, _ := strings.Cut(string(data), "\n")
			for input, noHeader := range map[string]bool{string(data): false, rows: true} {
				if p, r := read(t, config.Discovery{}, input); strings.Contains(summary(p), "=") || r.NoHeader != noHeader {
					t.Errorf("%s: %s", file, summary(p))
				}
			}
		}
	}
}

func TestWhatMayBePersonalIsNotLeftInTheClear(t *testing.T) {
	p, _ := read(t, config.Discovery{}, "tin,since,at,cents,version\n912345678,1951-03-04,1748503543012,1234567,2.1\n"+
		"812345679,1984-11-30,1748503543013,15,2.10\n712345670,2021-07-15,1748503543014,120,2.9\n")
	ordinary, _ := read(t, config.Discovery{}, "salary,release_year,order_date\n1200000,1999,1995-03-04\n2300000,2004,2001-03-04\n3400000,2011,2025-03-04\n")
	var got []string
	for _, f := range append(p.Fields(), ordinary.Fields()...) {
		got = append(got, strings.TrimSpace(string(f.Class)+" "+f.Type))
	}
	if want := "sensitive, sensitive, internal number, internal number, internal, internal number, internal number, internal"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

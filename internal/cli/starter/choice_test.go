package starter

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// export returns a CSV of 100 people with eight events each. A column is written name=content.
// Each person has two devices, and some are not signed in for their first event on each.
func export(columns string) string {
	const start = 1710115200 // 11 March 2024
	random := rand.New(rand.NewPCG(1, 2))
	var names, contents []string
	for column := range strings.FieldsSeq(columns) {
		name, content, _ := strings.Cut(column, "=")
		names = append(names, name)
		contents = append(contents, content)
	}
	lines := []string{strings.Join(names, ",")}
	for row := range 800 {
		who := row%100 + 1
		nth := row / 100
		at := start + int64(row)*400
		stamp := func(t int64) string { return time.Unix(t, 0).UTC().Format(time.RFC3339) }
		onlyIf := func(holds bool, text string) string { return map[bool]string{true: text}[holds] }
		person := fmt.Sprint("secret", who)
		device := fmt.Sprint("secret", who, "d", nth%2)
		values := map[string]string{
			"person": person, "device": device, "email": person + "@example.com",
			"onlyDevice": person + "d", "webOnly": onlyIf(nth < 7, person+"d"),
			"members": onlyIf(who%3 == 0, person), "signedIn": onlyIf(nth > 1, person), "rare": onlyIf(who%20 == 0, person),
			"mostlyOne":     fmt.Sprint(max(who, 50)),
			"zeroForGuests": fmt.Sprint(points(who%2 == 0, who)),
			"shoppers":      onlyIf(who > 10, person+"@example.com"), "till": onlyIf(who <= 10, fmt.Sprint("till", who%5)),
			"other": fmt.Sprint("secret", random.IntN(100)), "rareOther": onlyIf(row%5 == 0, fmt.Sprint("secret", random.IntN(100))),
			"company": fmt.Sprint("secret", who%10), "ip": fmt.Sprint("10.0.0.", who),
			"row": fmt.Sprint(row + 1), "random": fmt.Sprintf("m%032x", random.Uint64()),
			"order": fmt.Sprintf("m%032x", row-points(row%50 == 1, 1)),
			"time":  stamp(at), "soon": stamp(at + 5), "later": stamp(at + 9000 + random.Int64N(day)), "date": stamp(at)[:10],
			"born": stamp(start - int64(who)*day), "upload": stamp((at/day+1)*day + hour), "rareTime": onlyIf(row%10 == 0, stamp(at)),
		}
		var cells []string
		for _, content := range contents {
			cell, known := values[content]
			if !known {
				panic(content)
			}
			cells = append(cells, cell)
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, "\n") + "\n"
}

// chosen returns a draft's person, time and event id, or the flag and the options of its question.
func chosen(t *testing.T, input string, h Hints) string {
	t.Helper()
	draft, err := Write(strings.NewReader(input), "-", h)
	if q, ok := errors.AsType[*Question](err); ok {
		Equal(t, "a value in the question", strings.Contains(q.Error(), "secret"), false)
		text := q.Flag
		for _, o := range q.Options {
			text += " " + o.Field
		}
		return text
	}
	Check(t, err)
	Equal(t, "a value in the draft", strings.Contains(draft.YAML, "secret"), false)
	for _, sentence := range draft.Reasons {
		Contains(t, draft.YAML, "# "+sentence+"\n")
	}
	d := Must(config.Parse("", []byte(draft.YAML))).Datasets[0]
	return strings.TrimSpace(fmt.Sprint(d.Person, " ", d.Time.Field[0], " ", d.EventID))
}

func TestTheRowsDecideThePerson(t *testing.T) {
	for columns, want := range map[string]string{
		"user_id=rare user_pseudo_id=onlyDevice":                      "user_pseudo_id ts",
		"user_id=members device_id=device":                            "[user_id, device_id] ts",
		"userId=signedIn anonymousId=onlyDevice":                      "anonymousId ts",
		"userId=signedIn anonymousId=webOnly":                         "[userId, anonymousId] ts",
		"user_id=members device_id=device acme_id=person":             "acme_id ts",
		"distinct_id=device person_id=person":                         "person_id ts",
		"customer_id=row customer_unique_id=person":                   "customer_unique_id ts",
		"repo.id=other issue.user.id=rareOther actor.id=person":       "actor.id ts",
		"session_id=device product_id=other id=row email=email":       "email ts",
		"device_id=till email=shoppers":                               "email ts",
		"user_id=members":                                             "user_id ts",
		"user_id=members session_id=device":                           "--person user_id session_id",
		"vid=person ip=ip":                                            "--person ip vid",
		"customer_id=zeroForGuests email=email":                       "email ts",
		"user_id=members acme_id=device":                              "--person user_id acme_id",
		"user_id=signedIn acme_id=device":                             "--person user_id acme_id",
		"user_id=person device_id=other":                              "user_id ts",
		"user_id=rare ip=ip":                                          "ip ts",
		"sender_id=person recipient_id=other":                         "--person sender_id recipient_id",
		"author_id=other anonymous_id=device":                         "--person author_id anonymous_id",
		"customer_id=company email=email":                             "--person customer_id email",
		"customer_id=row email=email":                                 "--person customer_id email",
		"customer_id=mostlyOne email=email":                           "--person customer_id email",
		"user_id=device email=email":                                  "--person user_id email",
		"user_id=rare":                                                "--person user_id",
		"session_id=device vid=person repo_id=other order_number=row": "--person session_id vid",
	} {
		Equal(t, columns, chosen(t, export(columns+" ts=time"), Hints{}), want)
	}
}

func TestTheRowsDecideTheTime(t *testing.T) {
	for columns, want := range map[string]string{
		"created_at=born seen_at=time":          "user seen_at",
		"timestamp=upload happened=time":        "user happened",
		"timestamp=rareTime created_at=time":    "user created_at",
		"event_date=date clicked_at=time":       "user clicked_at",
		"received_at=later created_at=time":     "user created_at",
		"created_at=time logged_at=soon":        "user created_at",
		"booked_at=time stayed_at=later":        "--time booked_at stayed_at",
		"created_at=born updated_at=time":       "--time updated_at created_at",
		"signup_date=born":                      "--time signup_date",
		"created_at=rareTime subscription=born": "--time subscription created_at",
	} {
		Equal(t, columns, chosen(t, export("user=person "+columns), Hints{}), want)
	}
}

func TestOnlyATrackersMessageIDIsTheEventID(t *testing.T) {
	for columns, want := range map[string]string{
		"messageId=random":             " messageId",
		"uuid=random insert_id=random": " insert_id",
		"event_id=row":                 "",
		"event_id=order":               "",
		"order_id=random":              "",
		"properties.message_id=random": "",
	} {
		input := export("user=person ts=time " + columns)
		sentAgain := strings.Split(input, "\n")[1] + "\n"
		Equal(t, columns, chosen(t, input+sentAgain, Hints{}), "user ts"+want)
	}
}

func TestAFlagOrAnAnswerSettlesAQuestion(t *testing.T) {
	input := export("sender_id=person recipient_id=other booked_at=time stayed_at=later")
	second := func(*Question) (int, error) { return 1, nil }
	Equal(t, "answers", chosen(t, input, Hints{Ask: second}), "recipient_id stayed_at")
	Equal(t, "flags", chosen(t, input, Hints{Person: "recipient_id, sender_id", Time: "booked_at"}), "[recipient_id, sender_id] booked_at")
}

func TestAZeroForGuestsIsNobody(t *testing.T) {
	draft := Must(Write(strings.NewReader(export("customer_id=zeroForGuests ts=time")), "-", Hints{}))
	Equal(t, "placeholders", Must(config.Parse("", []byte(draft.YAML))).Datasets[0].PlaceholderIDs, []string{"0"})
	Contains(t, draft.YAML, "The 50% of rows with no person will be dropped.")
}

func TestADraftSaysWhatRuledAFieldOut(t *testing.T) {
	draft := Must(Write(strings.NewReader(export("user_id=person email=rare created_at=born stored_at=upload seen_at=time")), "-", Hints{}))
	for _, want := range []string{
		"Not email, which is in only 5% of rows.", "Not created_at, which hardly ever changes for a person", "Not stored_at, which comes in a few lumps",
	} {
		Contains(t, draft.YAML, want)
	}
}

func TestALogsPersonIsItsAddressUnlessThatMayBeAProxys(t *testing.T) {
	// Each gives the address and one more field, of a visitor and one of three servers.
	for fields, want := range map[string]string{
		"10.0.0.VISITOR 10.1.0.SERVER":  "The person is ip, the visitor's address. It is in 100% of rows, with 100 different ids. Not user,",
		"10.0.0.VISITOR 10.0.0.VISITOR": "The person is ip",
		"10.1.0.SERVER -":               "So few addresses are probably a proxy's",
		"10.1.0.SERVER 10.0.0.VISITOR":  "extra_1 holds other addresses than ip, which may then be a proxy's. Name one with --person",
	} {
		var log strings.Builder
		for row := range 300 {
			ip, extra, _ := strings.Cut(strings.NewReplacer("VISITOR", fmt.Sprint(row%100), "SERVER", fmt.Sprint(row%3)).Replace(fields), " ")
			fmt.Fprintf(&log, `%s - ann [02/Mar/2026:09:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "x" "%s"`+"\n", ip, extra)
		}
		draft, err := Write(strings.NewReader(log.String()), "access.log", Hints{})
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(draft.Reasons, " ")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", fields, got, want)
		}
	}
}

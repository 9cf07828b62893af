package starter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// How many of one id go with each of another. See [link].
const (
	justOne  = 1.05
	aboutOne = 1.25 // as when a few devices are shared
	several  = 1.5
	tooMany  = 2.5 // for two ids of one person
	aCrowd   = 5
)

// person is the columns that say whose event it is. A row belongs to the first that has an id.
type person struct {
	columns []*idColumn
	why     reasons
}

// at returns the value that names a row's person, or a missing one.
func (p person) at(row int) decode.Value {
	for _, c := range p.columns {
		if c.ids[row] != 0 {
			return c.values[row]
		}
	}
	return decode.Value{}
}

func (p person) has(path string) bool {
	return slices.ContainsFunc(p.columns, func(c *idColumn) bool { return decode.SameColumn(c.path, path) })
}

func (p person) placeholders() (ids []string) {
	for _, c := range p.columns {
		if c.placeholder != "" && !slices.Contains(ids, c.placeholder) {
			ids = append(ids, c.placeholder)
		}
	}
	return ids
}

// String writes the setting.
func (p person) String() string {
	var names []string
	for _, c := range p.columns {
		names = append(names, c.String())
	}
	if len(names) == 1 {
		return names[0]
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// idSurvey is all the columns that could be the person, likeliest first.
type idSurvey struct {
	ids    []*idColumn
	events int // rows that have a time; the others may only continue the row above
}

// choosePerson asks whenever the rows cast doubt on the likeliest id. A wrong one
// breaks the privacy promise, and nothing later would show that.
func (s *sample) choosePerson(events int, h Hints) (person, error) {
	if h.Person != "" {
		return s.givenPerson(h.Person)
	}
	if ip := s.find("ip"); ip != nil && s.stream.Format.IsLog() {
		return s.visitor(newIDColumn(ip), events, h)
	}
	survey := s.surveyIDs(events)
	switch {
	case len(survey.ids) > 0:
	case s.rows == 1 && s.stream.Format == decode.JSON:
		return person{}, errors.New("the sample is one row, with no person's id; name one with --person, or " + decode.Unwrap)
	default:
		return person{}, fmt.Errorf("no field looks like a person's id; name one with --person. The sample has %s", s.names())
	}

	lead := survey.lead()
	p := survey.withFallback(lead)
	doubt, rival := survey.doubt(lead, p)
	if doubt == "" {
		survey.explainOthers(&p)
		return p, nil
	}
	return survey.ask(doubt, lead, rival, h)
}

// givenPerson reads the flag, which is one field or several with commas between.
func (s *sample) givenPerson(given string) (p person, err error) {
	paths := []string{given}
	if s.find(given) == nil {
		paths = strings.Split(given, ",")
	}
	for _, path := range paths {
		c, err := s.column("--person", strings.TrimSpace(path))
		if err != nil {
			return p, err
		}
		if !p.has(c.path) {
			p.columns = append(p.columns, newIDColumn(c))
		}
	}
	return p, nil
}

func (s *sample) surveyIDs(events int) *idSurvey {
	v := &idSurvey{events: events}
	for _, c := range s.columns {
		if rankOf(c, subjectOf(c.path)) < otherID {
			continue
		}
		// An id that its name does not explain, and that no two rows share, is the event's.
		if id := newIDColumn(c); !id.isLabel() && (id.rank > otherID || id.repeats()) {
			v.ids = append(v.ids, id)
		}
	}
	// Some trackers keep an id of their own for each person, signed in or not.
	named := slices.DeleteFunc(slices.Clone(v.ids), func(c *idColumn) bool { return c.rank != personID })
	for _, c := range v.ids {
		if c.rank == otherID && slices.ContainsFunc(named, func(known *idColumn) bool { return c.rows > known.rows && c.isTwin(known) }) {
			c.rank = contactID
		}
	}
	fullness := func(c *idColumn) int { return (c.rows*50 + events/2) / events } // in steps, so that a few rows decide nothing
	slices.SortStableFunc(v.ids, func(a, b *idColumn) int {
		return cmp.Or(
			cmp.Compare(b.rank, a.rank),
			fullness(b)-fullness(a),
			points(b.isID, 1)-points(a.isID, 1),
			points(a.qualified, 1)-points(b.qualified, 1),
			strings.Count(a.path, ".")-strings.Count(b.path, "."),
		)
	})
	return v
}

// isUsual reports whether a column is at least half as full as the fullest that could be a person.
func (v *idSurvey) isUsual(c *idColumn) bool {
	return !slices.ContainsFunc(v.ids, func(other *idColumn) bool { return other.rank > sessionID && other.rows > 2*c.rows })
}

// lead returns the likeliest of the ids that rows usually have.
func (v *idSurvey) lead() *idColumn { return v.ids[slices.IndexFunc(v.ids, v.isUsual)] }

// doubt says why the lead, as p uses it, may not be the person, and which other id may be.
func (v *idSurvey) doubt(lead *idColumn, p person) (why string, rival *idColumn) {
	if lead.rank < addressID {
		return "No field is named as a person's id, and a session or a card is only part of a person.", nil
	}
	for _, c := range v.ids {
		if c == lead {
			continue
		}
		if why := v.conflict(lead, c, p); why != "" {
			return why, c
		}
	}
	// Where most sales are to guests and nothing else names them, there is nothing to choose between.
	rows := p.rows()
	hasFuller := slices.ContainsFunc(v.ids, func(c *idColumn) bool { return c.rows > rows })
	switch {
	case 10*rows < v.events, 2*rows < v.events && hasFuller:
		return fmt.Sprintf("%s is empty in most rows, and those would be dropped.", p), nil
	case lead.rank < contactID && lead.count < manyValues && lead.rows >= 10*manyValues:
		return fmt.Sprintf("%s has few values, so many people may share each.", lead), nil
	case len(v.ids) > 1 && lead.count >= manyValues && 5*lead.busiest > 2*lead.rows:
		return fmt.Sprintf("One value of %s is in %s of rows, so it may stand for nobody.", lead, percent(lead.busiest, v.events)), nil
	}
	return "", nil
}

// conflict says how another id casts doubt on the lead, if it does.
func (v *idSurvey) conflict(lead, c *idColumn, p person) string {
	if !v.isUsual(c) {
		// A vague lead does not silently beat a person's own id that many rows have.
		if lead.rank <= roleID && lead.rank != deviceID && c.rank >= contactID && 10*c.rows >= v.events && !p.has(c.path) {
			return fmt.Sprintf("%s is more like a person than %s, but is often empty.", c, lead)
		}
		return ""
	}
	down := lead.linkTo(c) // how many of the other each lead has
	up := c.linkTo(lead)
	// Its name leaves no doubt that it is whom the event is about, as user_id and email do.
	plain := lead.rank == personID || lead.rank == contactID && !lead.isSomeone() && !lead.named(partyWords+" "+roleWords)
	isRival := c.rank >= contactID ||
		!plain && c.rank >= deviceID ||
		c.rank == addressID && lead.rank == roleID ||
		c.rank == otherID && lead.rank == roleID && (up.each < aCrowd || down.each > aboutOne) ||
		// A device is someone's, so an unexplained id matters only if it gathers a few of them.
		c.rank == otherID && lead.rank == deviceID && down.each <= aboutOne && up.each < aCrowd

	switch {
	case c.rank == otherID && 10*(c.rows-p.rows()) >= v.events && up.shown && up.each <= aboutOne && down.each < tooMany:
		return fmt.Sprintf("%s is often empty. %s is fuller, and goes with it as a device's id would.", lead, c)
	case lead.rank == addressID && c.rank == otherID && (up.each < aCrowd || c.count >= lead.count/aCrowd):
		return fmt.Sprintf("%s is only an address, and %s repeats as a person's id would.", lead, c)
	case isRival && down.each > aboutOne && up.each > aboutOne:
		return fmt.Sprintf("%s and %s name different people or things: each goes with several of the other.", lead, c)
	case c.rank == lead.rank && c.noun != lead.noun && c.isSomeone() && lead.isSomeone() && !down.shown && !up.shown && c.fills(lead) < c.rows:
		return fmt.Sprintf("%s and %s both name people, and too few repeat to show whether they are the same.", lead, c)
	case (isRival || c.rank == deviceID) && c.repeats() && down.each >= aCrowd && up.each <= aboutOne:
		return fmt.Sprintf("Each %s has about %.0f of %s, so it may be a group of people.", lead, down.each, c)
	case p.has(c.path):
		return ""
	case (isRival || c.rank == deviceID) && lead.isUnique() && c.repeats():
		return fmt.Sprintf("%s is different in every row while %s repeats, so it may be the event's id.", lead, c)
	case isRival && c.rank != roleID && c.rank != addressID && up.each >= several && (c.rank != lead.rank || up.each >= tooMany):
		return fmt.Sprintf("Each %s has about %.1f of %s, which may split one person into several.", c, up.each, lead)
	}
	return ""
}

func (v *idSurvey) ask(doubt string, lead, rival *idColumn, h Hints) (person, error) {
	q := &Question{Text: "which field says whose event it is?", Doubt: doubt, Flag: "--person"}
	var options []*idColumn
	for _, c := range slices.Concat([]*idColumn{lead, rival}, v.ids) {
		if c != nil && !slices.Contains(options, c) {
			options = append(options, c)
			q.Options = append(q.Options, Option{c.path, c.evidence(v.events)})
		}
	}
	picked, err := h.settle(q)
	if err != nil {
		return person{}, err
	}
	c := options[picked]
	p := person{columns: []*idColumn{c}}
	p.why.add("You chose %s as the person. It is %s.", c, c.evidence(v.events))
	return p, nil
}

// explainOthers says what is left out, and why the next likeliest ids lost.
func (v *idSurvey) explainOthers(p *person) {
	if without := v.events - p.rows(); 100*without >= v.events {
		p.why.add("The %s of rows with no person will be dropped.", percent(without, v.events))
	}
	chosen := p.columns[0]
	explained := 0
	for _, c := range v.ids {
		if c.rank < sessionID || p.has(c.path) || explained == mostPassedOver {
			continue
		}
		explained++
		if slices.ContainsFunc(p.why, func(sentence string) bool { return strings.Contains(sentence, " "+c.String()+" ") }) {
			continue
		}
		switch {
		case 10*c.rows < 9*p.rows():
			p.why.add("Not %s, which is in only %s of rows.", c, percent(c.rows, v.events))
		case chosen.linkTo(c).each > justOne:
			p.why.add("Not %s, of which some people have several.", c)
		case c.isTwin(chosen):
			p.why.add("Not %s, which names the same people.", c)
		default:
			p.why.add("Not %s, whose name is less like a person's.", c)
		}
	}
}

// rows counts those that have a person.
func (p person) rows() (n int) {
	for row := range p.columns[0].ids {
		n += points(p.at(row).Kind != decode.Missing, 1)
	}
	return n
}

package starter

import "github.com/noisefloor-dp/noisefloor/internal/ingest/mask"

// fewestOwners is how many people must have a value to themselves before that is
// more than the chance of a small sample.
const fewestOwners = 5

// doubtPersonalLabels unlists the labels that stand for people. Discovery cannot
// see this, since it does not know whose each row is: a few busy people's ids
// repeat just as a category's values do.
func (s *sample) doubtPersonalLabels(p person) {
	for i, f := range s.found {
		c := s.byPath[f.Path]
		if c == nil || p.has(c.path) || !f.TakenOnTrust || !c.singlesOut(p) {
			continue
		}
		s.found[i] = f.Doubted("most of its values belong to one person each")
		c.Field = s.found[i]
	}
}

// singlesOut reports whether most of a column's rows hold a value that only one person has.
func (c *column) singlesOut(p person) bool {
	type usage struct {
		owner  string
		shared bool
		rows   int
	}
	usages := map[string]*usage{}
	var rows int
	for row, v := range c.values {
		id := string(mask.CanonicalID(p.at(row)))
		if len(v.Text) == 0 || id == "" {
			continue
		}
		u := usages[string(v.Text)]
		if u == nil {
			u = &usage{owner: id}
			usages[string(v.Text)] = u
		}
		u.shared = u.shared || u.owner != id
		u.rows++
		rows++
	}
	owners := map[string]bool{}
	var ownedRows int
	for _, u := range usages {
		if !u.shared {
			owners[u.owner] = true
			ownedRows += u.rows
		}
	}
	return len(owners) >= fewestOwners && ownedRows*2 > rows
}

package starter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/pii"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

// weakerPerson holds the words that name a person less surely than [discover.PersonWords].
const weakerPerson = "email mail username login device session cookie msisdn phone card"

var wordPattern = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

func (s *sample) column(flag, path string) (*column, error) {
	if c := s.find(path); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%s: the sample has no field %q; it has %s", flag, path, s.names())
}

func (s *sample) names() string {
	var names []string
	for _, c := range s.columns {
		names = append(names, fmt.Sprintf("%q", c.path))
	}
	return strings.Join(names, ", ")
}

// best returns the first column with the highest score above 0.
func (s *sample) best(score func(*column) int) (found *column) {
	most := 0
	for _, c := range s.columns {
		if n := score(c); n > most {
			found = c
			most = n
		}
	}
	return found
}

func points(holds bool, n int) int {
	if holds {
		return n
	}
	return 0
}

func (s *sample) guessPerson(given string) (*column, error) {
	if given != "" {
		return s.column("--person", given)
	}
	found := s.best(personScore)
	if found == nil && s.rows == 1 && s.stream.Format == decode.JSON {
		return nil, errors.New("the sample is one row, with no person's id; name one with --person, or " + decode.Unwrap)
	}
	if found == nil {
		return nil, fmt.Errorf("no field looks like a person's id; name one with --person. The sample has %s", s.names())
	}
	return found, nil
}

// personScore says how likely a column is to name the person. 0 is not at all.
func personScore(c *column) int {
	isID := c.named(discover.IDWords) || strings.HasSuffix(strings.ToLower(c.path), "id")
	score := max(
		points(c.named(discover.PersonWords), 5),
		points(c.named(weakerPerson) || c.Kind == pii.NationalID, 4),
		points(c.Kind == pii.IP, 2),
	)
	switch {
	case score == 0, !isID && c.Kind.IsSpecial(), !isID && c.isLabel():
		return 0
	case score == 5 && !isID && len(wordPattern.FindAllString(c.path, -1)) > 1 && !c.named(weakerPerson):
		return max(1, points(c.Kind == pii.IP, 2)) // such as user_agent
	case score == 5 && !isID && c.named("employee"): // who is as often the one who served the person
		return 3
	case !isID || c.named("session"):
		return score
	}
	return score + 2 + points(score == 5 && !c.named("account employee"), 1)
}

// isLabel reports whether a column has too few values to be people, as with client: ios or web.
func (c *column) isLabel() bool {
	n := c.distinct()
	return c.filled >= 50 && (n == 1 || n < 5 && c.named("client account device"))
}

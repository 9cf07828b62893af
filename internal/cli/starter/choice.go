package starter

import (
	"fmt"
	"math"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

// Question is a choice that the sample leaves open. It names fields and counts, and
// never a value. As an error, it is the refusal to guess.
type Question struct {
	Text    string // such as "which field says whose event it is?"
	Doubt   string // why the sample does not settle it
	Flag    string // which does
	Options []Option
}

// Option is one answer to a [Question].
type Option struct {
	Field, Evidence string
}

func (o Option) String() string { return discover.Quote(o.Field) + ": " + o.Evidence }

func (q *Question) Error() string {
	text := fmt.Sprintf("%s %s Name one with %s:", q.Text, q.Doubt, q.Flag)
	for _, o := range q.Options {
		text += "\n  " + o.String()
	}
	return text
}

// mostOptions is how many answers a question lists. The flag takes any field.
const mostOptions = 6

// settle returns the index of the option that the operator picks, if there is one to ask.
func (h Hints) settle(q *Question) (int, error) {
	q.Options = q.Options[:min(len(q.Options), mostOptions)]
	if h.Ask == nil {
		return 0, q
	}
	return h.Ask(q)
}

// reasons are the sentences that explain a choice. Like a question, they hold no value.
type reasons []string

// mostPassedOver is how many of the fields that lost are explained.
const mostPassedOver = 3

func (r *reasons) add(format string, args ...any) { *r = append(*r, fmt.Sprintf(format, args...)) }

// String returns the column's name, quoted if it could break a line of the draft.
func (c *column) String() string { return discover.Quote(c.path) }

// percent never rounds a part up to the whole, or down to nothing.
func percent(part, whole int) string {
	rounded := math.Round(100 * float64(part) / float64(max(whole, 1)))
	if part > 0 && part < whole {
		rounded = min(max(rounded, 1), 99)
	}
	return fmt.Sprintf("%.0f%%", min(rounded, 100))
}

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

func points(holds bool, n int) int {
	if holds {
		return n
	}
	return 0
}

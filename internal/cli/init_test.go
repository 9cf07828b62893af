package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/cli/starter"
)

func TestThePromptTakesOnlyAnOptionsNumber(t *testing.T) {
	q := &starter.Question{Text: "which?", Flag: "--person", Options: []starter.Option{{Field: "buyer"}, {Field: "seller"}}}
	var out strings.Builder
	ask := prompt(strings.NewReader("\n0\n3\nyes\n 2\n"), &out)
	if picked, err := ask(q); picked != 1 || err != nil || !strings.Contains(out.String(), "2. seller") {
		t.Errorf("got %d, %v, after:\n%s", picked, err, &out)
	}
	if _, err := ask(q); !errors.Is(err, q) {
		t.Errorf("with no answer, got %v", err)
	}
}

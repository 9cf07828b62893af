package starter

import (
	"fmt"
	"strings"
	"testing"
)

func TestALabelThatStandsForAPersonIsUnlisted(t *testing.T) {
	input := "user,date,shop,branch\n"
	for row := range 200 {
		person := row % 10
		input += fmt.Sprintf("%d,2024-03-11,k%d,k%d\n", person+1, person, row%7)
	}
	draft, err := Write(strings.NewReader(input), "-", Hints{})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"#   shop (most of its values belong to one person each)", "branch: {class: public}", "group_by: [branch]"} {
		if !strings.Contains(draft.YAML, want) {
			t.Errorf("the draft lacks %q:\n%s", want, draft.YAML)
		}
	}
}

func TestADraftWithNoListedFieldRuns(t *testing.T) {
	input := table("user,date,c7\n", "<n>,2024-03-<day>,<ab>")
	draft, err := Write(strings.NewReader(input), "-", Hints{})
	if err != nil || strings.Contains(draft.YAML, "class:") {
		t.Fatalf("got %v, %v", draft, err)
	}
	readWith(t, draft.YAML, input)
}

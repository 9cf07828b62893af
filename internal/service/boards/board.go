// Package boards keeps the dashboard's boards: named sets of panels with one range of time.
//
// A board holds no results, only which to show. Each panel is tied to its metric's dataset,
// and a caller works on just the panels of the datasets that they reach. Nothing that they
// are told depends on the others, and nothing that they do changes those.
// A change is committed with its audit record, and shows only once that commit has returned.
package boards

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Layout is what an editor decides of a board. Its tags are the limits on a board's size, which the API enforces.
type Layout struct {
	Title  string  `json:"title" minLength:"1" maxLength:"100"`
	Last   int64   `json:"last" minimum:"1" maximum:"316224000" doc:"The range of every panel: this many seconds, up to its latest release"`
	Panels []Panel `json:"panels" minItems:"1" maxItems:"24" nullable:"false"`
}

// Panel is one way to show one metric.
type Panel struct {
	Metric  string   `json:"metric" minLength:"1" maxLength:"64"`
	Title   string   `json:"title,omitempty" maxLength:"100"`
	Size    string   `json:"size,omitempty" enum:"small,medium,large,full" doc:"A quarter, a third, a half or the whole of the board's width"`
	Measure string   `json:"measure,omitempty" maxLength:"200" doc:"By default, the metric's first"`
	Picture string   `json:"picture,omitempty" maxLength:"20" doc:"headline, latest, or a picture of the metric's page. By default, the one that suits the measure"`
	Rollup  string   `json:"rollup,omitempty" maxLength:"20" doc:"As for results"`
	Groups  []string `json:"groups,omitempty" maxItems:"20" doc:"Only these groups, each written FIELD:LABEL"`
	Unit    string   `json:"unit,omitempty" maxLength:"20" doc:"A currency's code such as EUR, or any short word"`
}

// Board is a board as one caller sees it.
type Board struct {
	ID    string `json:"id"`
	Owner string `json:"owner"`
	Layout
	Revision string `json:"revision" doc:"Send it back with a change, which is refused if the board has changed since"`
	Editable bool   `json:"editable" doc:"Whether the caller may change it"`
}

const longestGroup = 300 // bytes

// check finds the mistakes that the tags cannot.
func (l Layout) check() error {
	if strings.TrimSpace(l.Title) == "" {
		return config.Errorf("title", "is blank; give the board a name")
	}
	for i, p := range l.Panels {
		if _, err := window.ParseSize(p.Rollup); p.Rollup != "" && err != nil {
			return config.Errorf(fmt.Sprintf("panels[%d].rollup", i), "must be a length of time, such as 1h or 1d")
		}
		for _, group := range p.Groups {
			if !strings.Contains(group, ":") || len(group) > longestGroup {
				return config.Errorf(fmt.Sprintf("panels[%d].groups", i), "each must be FIELD:LABEL, such as country:FR, in at most %d bytes", longestGroup)
			}
		}
	}
	return nil
}

// revision is a digest, since a counter would tell a caller of changes to panels that they cannot see.
func (l Layout) revision() string {
	text, _ := json.Marshal(l) // it has only strings and integers
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

package boards

import (
	"github.com/noisefloor-dp/noisefloor/internal/service/auth"
)

// record is a board as it is stored, with every panel.
type record struct {
	ID     string      `json:"id"`
	Owner  owner       `json:"owner"`
	Title  string      `json:"title"`
	Last   int64       `json:"last"`
	Panels []tiedPanel `json:"panels"`
}

// owner tells an analyst from an admin, so that a token which is merely named like an admin owns nothing of theirs.
type owner struct {
	Name string    `json:"name"`
	Role auth.Role `json:"role"`
}

func ownerOf(g auth.Grant) owner { return owner{g.Name, g.Role} }

// tiedPanel keeps its dataset, so that it stays hidden whatever becomes of its metric.
type tiedPanel struct {
	Panel
	Dataset string `json:"dataset"`
}

// seenBy returns the part of a board that a caller reaches. With no such panel, the board does not exist for them.
func (r record) seenBy(g auth.Grant) (b Board, exists bool) {
	layout := Layout{Title: r.Title, Last: r.Last}
	for _, p := range r.Panels {
		if g.Sees(p.Dataset) {
			layout.Panels = append(layout.Panels, p.Panel)
		}
	}
	if len(layout.Panels) == 0 {
		return Board{}, false
	}
	return Board{
		ID:       r.ID,
		Owner:    r.Owner.Name,
		Layout:   layout,
		Revision: layout.revision(),
		Editable: g.Role == auth.Admin || r.Owner == ownerOf(g),
	}, true
}

// withPanels returns the board with new panels in the places of those that a caller reaches.
func (r record) withPanels(g auth.Grant, panels []tiedPanel) record {
	var merged []tiedPanel
	for _, old := range r.Panels {
		switch {
		case !g.Sees(old.Dataset):
			merged = append(merged, old)
		case len(panels) > 0:
			merged = append(merged, panels[0])
			panels = panels[1:]
		}
	}
	merged = append(merged, panels...)
	r.Panels = merged
	return r
}

// datasetOf returns the dataset of a metric that a caller already sees on the board.
func (r record) datasetOf(g auth.Grant, metric string) (dataset string, found bool) {
	for _, p := range r.Panels {
		if p.Metric == metric && g.Sees(p.Dataset) {
			return p.Dataset, true
		}
	}
	return "", false
}

package drift

import (
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
)

// Sender is what is known of where some records come from.
type Sender struct {
	// IsStandard reports whether an SDK sends a path unasked, which is then no news. It may be nil.
	IsStandard func(path string) bool
	// IsStranger is set if anyone could have sent them. Their new fields are then
	// never named, so a stranger neither words an alert nor crowds one out.
	IsStranger bool
}

// SenderWatch is a [Watch] over the records of one sender.
type SenderWatch struct {
	*Watch
	sender Sender
}

// From returns the watch for a sender's records.
func (w *Watch) From(s Sender) SenderWatch { return SenderWatch{w, s} }

// See looks at a record.
func (w SenderWatch) See(p *mask.Policy, record decode.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.follow(p)
	w.walk(record, "", "", leadsOn)
}

// noteUnlisted notes a member that has no class, of the object at a path.
func (w SenderWatch) noteUnlisted(member decode.Node, path, below string) {
	if !w.sender.isNews(member, below) {
		return
	}
	key := member.Name
	if w.sender.IsStranger {
		key = discover.AnyKey
	}
	w.note(Finding{Field: printable(path, key)}, below, remembered)
}

// isNews reports whether the node at a path holds anything that is not standard.
func (s Sender) isNews(n decode.Node, path string) bool {
	switch {
	case s.IsStandard == nil:
		return true
	case s.IsStandard(path) || n.Kind == decode.Missing:
		return false
	case n.Kind != decode.Object || len(path) > longestStandard:
		return true
	}
	return slices.ContainsFunc(n.Children, func(child decode.Node) bool { return s.isNews(child, path+"."+child.Name) })
}

// longestStandard is more than any path that leads to a standard field. Without
// it, one long key would be copied for each of the members beneath it.
const longestStandard = 64

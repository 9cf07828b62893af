package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/window"
)

// Router knows what a set of metrics needs from one dataset's events, so that
// each event is parsed once. It never changes, and is safe for concurrent use.
type Router struct {
	policy  *mask.Policy
	dataset *config.Dataset
	now     func() time.Time
	within  window.Span

	// A slot is an index into paths, and into the values that a worker parses from a record.
	paths     []string       // what identifies an event, and then the fields that are used
	fields    []config.Field // the type and the mask of each
	firstUsed int            // the slot after what identifies an event
	routes    []route
	groupings int // how many different ones the routes have

	personSlots []int // in the order in which they are tried

	audiences []audience
	sampler   Sampler

	columns     []Column // nil unless it is archiving
	columnSlots []int
	firstKept   int // the first slot that was added for them

	watchedSlots []int   // of the fields that are watched for arrays
	spares       *spares // nil unless it is for requests
}

// route is one metric's way through a record.
type route struct {
	*metric.Metric
	slots    []int           // in paths, of each of the metric's Fields
	grouping int             // the same for metrics that group alike, which share the work
	declared map[string]bool // the keys of its groups, or nil if it takes any
}

// NewRouter returns a router for metrics of the policy's dataset.
func NewRouter(policy *mask.Policy, metrics []*metric.Metric, now func() time.Time) *Router {
	r := &Router{policy: policy, dataset: policy.Dataset, now: now, within: window.Span{Start: math.MinInt64, End: math.MaxInt64}}
	r.paths = r.dataset.EventOptions().Paths
	r.personSlots = r.dataset.PersonSlots()
	r.fields = make([]config.Field, len(r.paths))
	r.firstUsed = len(r.paths)
	r.withArraySlot()

	var groupings []string
	for _, m := range metrics {
		rt := route{Metric: m, slots: r.slotsFor(asLabels(m))}
		grouping := rt.describeGrouping()
		if !slices.Contains(groupings, grouping) {
			groupings = append(groupings, grouping)
		}
		rt.grouping = slices.Index(groupings, grouping)
		if len(m.Definition.Groups) > 0 {
			rt.declared = map[string]bool{}
			for _, key := range m.Declared {
				rt.declared[key] = true
			}
		}
		r.routes = append(r.routes, rt)
	}
	r.groupings = len(groupings)
	return r
}

// describeGrouping returns a text that two routes share only if they give every event the same group.
func (rt *route) describeGrouping() string {
	text := fmt.Sprintf("%q %q", rt.Definition.GroupBy, rt.Definition.Derive)
	// Names are not enough: around a change of policy, one field can have two masks, and so two slots.
	for _, term := range rt.Labels {
		if term.Field >= 0 {
			text += fmt.Sprintf(" %v", rt.slots[term.Field])
		} else {
			text += fmt.Sprintf(" %v", rt.slots)
		}
	}
	return text
}

// asLabels returns a metric's selector with the masks that a metric reads through.
func asLabels(m *metric.Metric) *metric.Selector {
	s := m.Selector
	s.Policy = maps.Clone(s.Policy)
	for name, field := range s.Policy {
		if field.Mask.Kind == config.MaskToken && !m.ExportTokens {
			field.Mask = mask.LabelToken
			s.Policy[name] = field
		}
	}
	return &s
}

// slotsFor returns where in paths each of a selector's fields stands, under its mask.
// It adds those that are missing, so it is only for a router that is still being made.
func (r *Router) slotsFor(s *metric.Selector) (slots []int) {
	for _, name := range s.Fields {
		field := s.Policy[name]
		slot := r.firstUsed
		for slot < len(r.paths) && (r.paths[slot] != name || !reflect.DeepEqual(r.fields[slot], field)) {
			slot++
		}
		if slot == len(r.paths) {
			// Clipped, so that the router that this one was copied from does not change.
			r.paths = append(slices.Clip(r.paths), name)
			r.fields = append(slices.Clip(r.fields), field)
		}
		slots = append(slots, slot)
	}
	return slots
}

// Metric returns one of the router's metrics, or nil.
func (r *Router) Metric(name string) *metric.Metric {
	for _, rt := range r.routes {
		if rt.Name() == name {
			return rt.Metric
		}
	}
	return nil
}

// Within returns a router that also drops events outside a range.
func (r Router) Within(s window.Span) *Router {
	r.within = s
	return &r
}

// Options returns how to read an input for this router. A header must name the
// person and the time.
func (r *Router) Options() decode.Options {
	o := r.dataset.EventOptions()
	o.Paths = r.paths
	o.Whole = len(r.audiences) > 0 || r.sampler != nil || r.dataset.Input.Unnest != ""
	return o
}

// FileOptions is [Router.Options] for a file, whose header must also have each field that is used.
func (r *Router) FileOptions() decode.Options {
	o := r.Options()
	if r.dataset.Input.Unnest == "" { // or any of them may be an element's
		o.Required = r.needed()
	}
	return o
}

// needed returns how many of the paths, from the first, something reads. The archive only keeps the rest.
func (r *Router) needed() int { return cmp.Or(r.firstKept, len(r.paths)) }

// NewBatch returns an empty batch for this router's workers.
func (r *Router) NewBatch() *Batch {
	b := &Batch{Selections: make([]Selection, len(r.routes)), seen: make([]bool, len(r.paths))}
	for i, rt := range r.routes {
		b.Selections[i].Metric = rt.Metric
	}
	for _, a := range r.audiences {
		b.Copies = append(b.Copies, Copies{Queue: a.Queue, Policy: r.policy.Version})
	}
	return b
}

package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

// Report is what a trace found. It holds counts and positions, and no value.
type Report struct {
	Stretch  []Offsets `json:"stretch"`
	Read     int       `json:"read"`      // messages of the source
	Expected int       `json:"expected"`  // those of them that the policy exports
	Matched  int       `json:"matched"`   // those that the export has, exactly
	Repeated int       `json:"repeated"`  // further deliveries of them
	OverHTTP int       `json:"over_http"` // genuine records that have no source to read again
	Outside  int       `json:"outside"`   // genuine records of messages outside the stretch
	Gone     int       `json:"gone"`      // genuine records of messages in the stretch that the source no longer has

	Findings []Finding `json:"findings"`
	Unlisted int       `json:"unlisted"` // findings past the most that are kept
}

// Partition is one partition of one topic.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// Position is where one message is.
type Position struct {
	Partition
	Offset int64 `json:"offset"`
}

func (p Position) String() string {
	return fmt.Sprintf("%s/%d/%d", p.Topic, p.Partition.Partition, p.Offset)
}

// Offsets is the part of a partition that was read.
type Offsets struct {
	Partition
	Start int64 `json:"start"`
	End   int64 `json:"end"` // not included
}

// Kind is a way in which an export can be wrong.
type Kind string

// The kinds.
const (
	Missing   Kind = "missing"
	Extra     Kind = "extra"
	Different Kind = "different"
)

// Finding is one record that is not as it should be.
type Finding struct {
	Kind   Kind      `json:"kind"`
	Source *Position `json:"source,omitempty"`
	Export *Position `json:"export,omitempty"`
	Why    string    `json:"why"`
}

// mostFindings bounds the memory of a trace of a topic that is all wrong.
const mostFindings = 1_000_000

func (r *Report) add(f Finding) {
	if len(r.Findings) == mostFindings {
		r.Unlisted++
		return
	}
	r.Findings = append(r.Findings, f)
}

func (r *Report) noteStretch(s kafka.Stretch) {
	for topic, end := range s.End {
		for partition, offset := range end.Offsets {
			if start := s.Start[topic].Offsets[partition]; start < offset {
				r.Stretch = append(r.Stretch, Offsets{Partition{topic, partition}, start, offset})
			}
		}
	}
}

func (p Partition) compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Partition, other.Partition))
}

// sort puts the findings in order of their kind, and then of their source or else their own place.
func (r *Report) sort() {
	slices.SortFunc(r.Stretch, func(a, b Offsets) int { return a.compare(b.Partition) })
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		at, other := cmp.Or(a.Source, a.Export), cmp.Or(b.Source, b.Export)
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), at.compare(other.Partition), cmp.Compare(at.Offset, other.Offset))
	})
}

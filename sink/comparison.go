package sink

import "time"

// Comparison sets a row beside the same group's row of an earlier window.
type Comparison struct {
	Status ComparisonStatus  `json:"status" enum:"compared,no_window,hidden,partial"`
	Start  time.Time         `json:"start,omitzero" doc:"Of the earlier window"`
	End    time.Time         `json:"end,omitzero"`
	Values map[string]Change `json:"values,omitempty" doc:"For each value that both rows have"`
}

// ComparisonStatus says whether a comparison has values, and if not, why.
type ComparisonStatus string

// The statuses of a comparison.
const (
	Compared       ComparisonStatus = "compared"
	NoWindow       ComparisonStatus = "no_window" // no window like this one was paid for at that time
	HiddenInEither ComparisonStatus = "hidden"    // a group that it needs did not show in both
	PartOfEither   ComparisonStatus = "partial"   // one of the two covers only a part of its time
)

// Change is how one value differs from an earlier one.
type Change struct {
	Previous   Value     `json:"previous"`
	Difference Value     `json:"difference" doc:"This row's value less the previous one"`
	Direction  Direction `json:"change" enum:"up,down,within_noise" doc:"up or down if the difference's interval leaves out 0"`
}

// Direction is what can be told of a change through the noise.
type Direction string

// The directions.
const (
	Up          Direction = "up"
	Down        Direction = "down"
	WithinNoise Direction = "within_noise"
)

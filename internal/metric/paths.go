package metric

import "github.com/noisefloor-dp/noisefloor/internal/config"

// CheckPaths refuses a metric that reads a field which is listed as lying in an
// array. It is for live metrics and queries, which pay whatever the events hold.
//
// It is no part of compiling: a run reads its files before it pays, and a
// definition that is stored must go on compiling.
func (m *Metric) CheckPaths() *config.Error {
	for _, field := range m.Fields {
		if array, found := m.Dataset.ArrayIn(field); found {
			return config.Errorf("", "the field %q leads into the array %q, and a metric cannot read an array's elements; "+
				"an operator can set input.unnest to make an event of each, or copy the value to a field outside the array. "+
				"If it is the name of a CSV column, set input.format: csv", field, array)
		}
	}
	return nil
}

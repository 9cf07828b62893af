package results

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// ContentType returns the media type that [Page.Write] gives a format.
func ContentType(format string) string {
	if format == "csv" {
		return "text/csv; charset=utf-8"
	}
	return "application/json"
}

// Write writes the page as json, flat or csv.
func (p *Page) Write(w io.Writer, format string) error {
	switch format {
	case "csv":
		return rows.WriteCSV(w, p.columns, p.Rows)
	case "flat":
		header := p.columns.Header()
		flat := make([]map[string]any, len(p.Rows))
		for i, row := range p.Rows {
			flat[i] = make(map[string]any, len(header))
			for j, cell := range p.columns.Flat(row) {
				flat[i][header[j]] = cell
			}
		}
		return json.NewEncoder(w).Encode(struct {
			Rows  []map[string]any `json:"rows"`
			Next  string           `json:"next,omitempty"`
			Notes []string         `json:"notes,omitempty"`
		}{flat, p.Next, p.Notes})
	default:
		return json.NewEncoder(w).Encode(p)
	}
}

var notInLabelName = regexp.MustCompile(`\W`)

// WriteGauges writes each metric's latest release in Prometheus's text format.
// Cells that do not show have no sample.
func WriteGauges(w io.Writer, log Log, metrics []string, visible func(dataset string) bool) error {
	value := newFamily("result", "The latest released value, with serving noise.")
	low := newFamily("result_low", "The lower end of its 95% interval.")
	high := newFamily("result_high", "The upper end of its 95% interval.")
	runsLow := newFamily("result_runs_low", "1 if so many people passed the value's bound that it is likely to be too small, and else 0.")
	end := newFamily("result_end_timestamp_seconds", "When the window of the latest release ended.")
	for _, name := range metrics {
		r, ok, err := log.Latest(name)
		if err != nil {
			return err
		}
		if !ok || !visible(r.Dataset) {
			continue
		}
		end.add(float64(r.End.Unix()), map[string]string{"metric": name})
		for _, row := range r.Renoised() {
			for _, measure := range slices.Sorted(maps.Keys(row.Values)) {
				labels := labelsOf(r, row, measure)
				v := row.Values[measure]
				value.add(v.Value, labels)
				low.add(v.Low, labels)
				high.add(v.High, labels)
				if bound, known := row.Bounds[measure]; known {
					runsLow.add(oneIf(bound.RunsLow), labels)
				}
			}
		}
	}
	for _, f := range []family{value, low, high, runsLow, end} {
		if len(f.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(w, f.MetricFamily); err != nil {
			return fmt.Errorf("writing %s: %w", f.GetName(), err)
		}
	}
	return nil
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func labelsOf(r sink.Release, row sink.Row, measure string) map[string]string {
	labels := map[string]string{"metric": r.Metric, "measure": measure}
	for _, field := range r.GroupBy {
		name := "group_" + notInLabelName.ReplaceAllString(field, "_")
		for { // two fields can have the same name once it is cut down to what Prometheus takes
			if _, taken := labels[name]; !taken {
				break
			}
			name += "_"
		}
		labels[name] = row.Group[field]
	}
	return labels
}

type family struct{ *dto.MetricFamily }

func newFamily(name, help string) family {
	return family{&dto.MetricFamily{Name: new("noisefloor_" + name), Help: &help, Type: dto.MetricType_GAUGE.Enum()}}
}

func (f family) add(value float64, labels map[string]string) {
	m := &dto.Metric{Gauge: &dto.Gauge{Value: &value}}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		m.Label = append(m.Label, &dto.LabelPair{Name: &name, Value: new(labels[name])})
	}
	f.Metric = append(f.Metric, m)
}

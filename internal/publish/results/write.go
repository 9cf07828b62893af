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
	ofGroups := newGauges("result", "The latest released value, with serving noise.")
	// Totals have gauges of their own, or a sum over a gauge would count everyone twice.
	ofTotals := newGauges("result_overall", "The latest released value for all groups together, with serving noise.")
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
			if row.Total {
				ofTotals.add(row, nil)
			} else {
				ofGroups.add(row, r.GroupBy)
			}
		}
	}
	for _, f := range slices.Concat(ofGroups.families(), ofTotals.families(), []family{end}) {
		if len(f.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(w, f.MetricFamily); err != nil {
			return fmt.Errorf("writing %s: %w", f.GetName(), err)
		}
	}
	return nil
}

// gauges is a value's family, with those that say how sure it is.
type gauges struct{ value, low, high, runsLow family }

func newGauges(name, help string) gauges {
	return gauges{
		value:   newFamily(name, help),
		low:     newFamily(name+"_low", "The lower end of its 95% interval."),
		high:    newFamily(name+"_high", "The upper end of its 95% interval."),
		runsLow: newFamily(name+"_runs_low", "1 if so many people passed the value's bound that it is likely to be too small, and else 0."),
	}
}

func (g gauges) families() []family { return []family{g.value, g.low, g.high, g.runsLow} }

func (g gauges) add(row sink.Row, fields []string) {
	for _, measure := range slices.Sorted(maps.Keys(row.Values)) {
		labels := labelsOf(row, fields, measure)
		v := row.Values[measure]
		g.value.add(v.Value, labels)
		g.low.add(v.Low, labels)
		g.high.add(v.High, labels)
		if bound, known := row.Bounds[measure]; known {
			g.runsLow.add(oneIf(bound.RunsLow), labels)
		}
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func labelsOf(row sink.Row, fields []string, measure string) map[string]string {
	labels := map[string]string{"metric": row.Metric, "measure": measure}
	for _, field := range fields {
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

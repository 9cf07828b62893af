package metric

import (
	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/metric/sql"
)

// Schema returns what SQL may name: the datasets for which sees holds, under their field classes.
func Schema(c *config.Config, sees func(dataset string) bool) sql.Schema {
	schema := sql.Schema{Field: usable}
	for i, d := range c.Datasets {
		if sees(d.Name) {
			schema.Datasets = append(schema.Datasets, &c.Datasets[i])
		}
	}
	return schema
}

// AnyDataset sees them all, as an operator does.
func AnyDataset(string) bool { return true }

// Translate gives a standing metric's definition the settings that its SQL stands for, if it
// has any. Only those settings are compiled, so this comes first, and what it returns is stored.
func Translate(def config.Metric, schema sql.Schema) (config.Metric, *config.Error) {
	if def.SQL == "" {
		return def, nil
	}
	return sql.TranslateMetric(def, schema)
}

// translation returns the definition that the metric's SQL became, or nil if it has none.
func (m *Metric) translation() *config.Metric {
	def := m.Definition
	if def.SQL == "" {
		return nil
	}
	def.SQL = ""
	return &def
}

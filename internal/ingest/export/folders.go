package export

import (
	"bytes"
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

// Folders returns the partitions under which a file's copy belongs, such as
// dt=2026-03-01/country=FR. A folder's name is a field's value, so it is masked as one.
func (c *Copier) Folders(name string) string {
	partitions := decode.PartitionsOf(name)
	record := decode.Node{Value: decode.Value{Kind: decode.Object}, Children: partitions}
	c.Policy.View(c.Audience.Clearance, decode.CSV).Apply(&record, c.timeOf(partitions))

	// A plus would be read back as itself.
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	var folders []string
	for _, field := range record.Children {
		folders = append(folders, escape(field.Name)+"="+cmp.Or(escape(string(field.Text)), decode.NoPartition))
	}
	return filepath.Join(folders...)
}

// timeOf returns the time that partitions give their events, or [mask.NoTime].
func (c *Copier) timeOf(partitions decode.Partitions) int64 {
	settings := c.Policy.Dataset.Time
	var parts [][]byte
	for _, part := range partitions.At(settings.Field, decode.CSV) {
		parts = append(parts, part.Text)
	}
	t, reason := decode.NewTimeReader(settings.Zone.Location, settings.Format).Read(bytes.TrimSpace(bytes.Join(parts, []byte(" "))))
	if reason != drop.None {
		return mask.NoTime
	}
	return t
}

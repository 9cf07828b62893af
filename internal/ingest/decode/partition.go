package decode

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

// NoPartition is what Hive writes in a folder's name for a value that is missing.
const NoPartition = "__HIVE_DEFAULT_PARTITION__"

// Partitions is the fields that a file has from its folders, such as dt=2026-03-01.
type Partitions []Node

// PartitionsOf returns the partitions in a file's path, outermost first. It goes by
// the path as it is given, and never looks at a disk. Of two with one key, the inner stays.
func PartitionsOf(path string) Partitions {
	var found []Node
	for folder := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(path)), "/") {
		key, value, isPartition := strings.Cut(folder, "=")
		if !isPartition || key == "" {
			continue
		}
		field := Node{Name: string(unescapeFolder(key))}
		if value != "" && value != NoPartition {
			field.Value = Value{Text, unescapeFolder(value)}
		}
		found = append(found, field)
	}
	return LastOfEachName(found)
}

// unescapeFolder leaves a name as it is written if its escapes do not stand for text.
func unescapeFolder(name string) []byte {
	if text := unescapePercents([]byte(name)); utf8.Valid(text) {
		return text
	}
	return []byte(name)
}

// index returns the place of a field, or -1. Where a format has columns, names match as a header's do.
func (p Partitions) index(name string, format Format) int {
	return slices.IndexFunc(p, func(field Node) bool {
		return field.Name == name || format.HasColumns() && SameColumn(field.Name, name)
	})
}

// Has reports whether there is a partition for a path in files of a format.
func (p Partitions) Has(path string, format Format) bool { return p.index(path, format) >= 0 }

// At returns the value for each path, which is Missing where there is none.
func (p Partitions) At(paths []string, format Format) []Value {
	values := make([]Value, len(paths))
	for slot, path := range paths {
		if i := p.index(path, format); i >= 0 {
			values[slot] = p[i].Value
		}
	}
	return values
}

// Fill gives each value that is missing the one in the same place of others.
func Fill(values, others []Value) {
	for i, other := range others {
		if values[i].Kind == Missing {
			values[i] = other
		}
	}
}

// AddPartitions gives every record the fields of o.Partitions, under which the
// stream was opened. A record's own value outranks its folder's.
func (s *Stream) AddPartitions(o Options) {
	if len(o.Partitions) == 0 {
		return
	}
	values := o.Partitions.At(o.Paths, s.Format)
	newParser := s.newParser
	s.newParser = func() Parser { return &partitionParser{newParser(), s.Format, o.Partitions, values} }
	if canProject := s.canProject; canProject != nil {
		s.canProject = func(path string) bool { return canProject(path) || o.Partitions.Has(path, s.Format) }
	}
	if s.Format != CSV {
		return
	}
	header := s.Layout.Header
	for _, field := range o.Partitions {
		if !slices.ContainsFunc(header, func(name string) bool { return SameColumn(name, field.Name) }) {
			s.Layout.Header = append(slices.Clip(s.Layout.Header), field.Name)
		}
	}
}

type partitionParser struct {
	Parser
	format     Format
	partitions Partitions
	values     []Value // at each path
}

func (p *partitionParser) Project(record []byte, out []Value) drop.Reason {
	reason := p.Parser.Project(record, out)
	Fill(out, p.values)
	return reason
}

func (p *partitionParser) Whole(record []byte) (Node, drop.Reason) {
	whole, reason := p.Parser.Whole(record)
	own := len(whole.Children)
	for _, field := range p.partitions {
		switch i := Partitions(whole.Children[:own]).index(field.Name, p.format); {
		case i < 0:
			whole.Children = append(whole.Children, field)
		case whole.Children[i].Kind == Missing:
			whole.Children[i].Value = field.Value
		}
	}
	return whole, reason
}

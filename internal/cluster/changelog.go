package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/window"
)

// restore reads the shard from the changelog. Without a manifest it starts a new
// chain, which tells the releaser if there was an old one.
func (o *output) restore(ctx context.Context) error {
	began := time.Now()
	records, err := o.readAll(ctx, o.state, o.partition)
	if err != nil {
		return err
	}
	s := &shard{Pieces: map[string]int{}}
	if l := (label{Kind: manifestKind}); records[l] != nil && !o.grant.decode(records[l], l, s) {
		s = &shard{Pieces: map[string]int{}}
	}
	var fresh bool
	o.lost = s.Restore(o.metrics, func(scope window.Span, name string) []byte {
		part := o.readPart(s, records, partLabel(scope, name))
		if part == nil && !fresh { // another worker may have had newer keys
			o.grant, err = o.keys.refresh(ctx)
			part, fresh = o.readPart(s, records, partLabel(scope, name)), true
		}
		return part
	})
	if err != nil {
		return err
	}
	uses := s.Uses()
	for l := range records {
		if l.Kind == partKind && !uses[l.Name] { // or compaction would keep it for ever
			o.delete(o.state, o.partition, l)
			delete(s.Pieces, l.Name)
		}
	}
	o.shard, o.held[o.partition] = s, s
	o.Log.Info("a shard is restored", "shard", o.partition, "parts", len(uses), "took", time.Since(began).Round(time.Millisecond))
	return nil
}

func (o *output) Changelog(scope window.Span) engine.Parts { return changelog{o, scope} }

type changelog struct {
	out   *output
	scope window.Span
}

func partLabel(scope window.Span, name string) label {
	return label{Kind: partKind, Name: name, Hour: engine.KeyHour(scope)}
}

func (c changelog) Put(name string, part []byte) {
	l := partLabel(c.scope, name)
	for piece := range slices.Chunk(part, maxRecord/2) {
		c.out.put(c.out.state, c.out.partition, l, piece)
		l.Piece++
	}
	if l.Piece > 1 {
		c.out.shard.Pieces[name] = l.Piece
	}
}

func (c changelog) Delete(name string) {
	for l := partLabel(c.scope, name); l.Piece < max(c.out.shard.Pieces[name], 1); l.Piece++ {
		c.out.delete(c.out.state, c.out.partition, l)
	}
	delete(c.out.shard.Pieces, name)
}

// readPart returns nil unless it can open every piece.
func (o *output) readPart(s *shard, records map[label]*kgo.Record, l label) (part []byte) {
	for ; l.Piece < max(s.Pieces[l.Name], 1); l.Piece++ {
		if records[l] == nil {
			return nil
		}
		piece := o.grant.open(records[l], l)
		if piece == nil {
			return nil
		}
		part = append(part, piece...)
	}
	return part
}

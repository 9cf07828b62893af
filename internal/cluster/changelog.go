package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/engine/journal"
	"github.com/noisefloor-dp/noisefloor/window"
)

// restore reads the shard from the changelog. Without a manifest it starts a new
// chain, which tells the releaser if there was an old one.
func (w *shardWriter) restore(ctx context.Context) error {
	began := time.Now()
	records, err := w.readAll(ctx, w.state, w.partition)
	if err != nil {
		return err
	}
	s := &shard{Pieces: map[string]int{}}
	manifest := label{Kind: manifestKind}
	if records[manifest] != nil && !w.keyset.decode(records[manifest], manifest, s) {
		s = &shard{Pieces: map[string]int{}} // the failure may have filled in some of it
	}
	refreshed := false
	w.lost = s.Restore(w.metrics, func(scope window.Span, name string) []byte {
		part := w.readPart(s, records, partLabel(scope, name))
		if part == nil && !refreshed { // another worker may have had newer keys
			w.keyset, err = w.keys.refresh(ctx)
			refreshed = true
			part = w.readPart(s, records, partLabel(scope, name))
		}
		return part
	})
	if err != nil {
		return err
	}
	uses := s.Uses()
	for l := range records {
		if l.Kind == partKind && !uses[l.Name] { // or compaction would keep it for ever
			w.delete(w.state, w.partition, l)
			delete(s.Pieces, l.Name)
		}
	}
	w.shard = s
	w.held[w.partition] = s
	w.Log.Info("a shard is restored", "shard", w.partition, "parts", len(uses), "took", time.Since(began).Round(time.Millisecond))
	return nil
}

func (w *shardWriter) Changelog(scope window.Span) journal.Parts { return changelog{w, scope} }

// changelog writes one scope's allowances to the shard's partition of the state
// topic. A part that is too large for one record is cut into pieces.
type changelog struct {
	out   *shardWriter
	scope window.Span
}

func partLabel(scope window.Span, name string) label {
	return label{Kind: partKind, Name: name, Hour: engine.KeyHour(scope)}
}

func (c changelog) Put(name string, part []byte) {
	l := partLabel(c.scope, name)
	for piece := range slices.Chunk(part, c.out.pieceSize) {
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
func (w *shardWriter) readPart(s *shard, records map[label]*kgo.Record, l label) (part []byte) {
	for ; l.Piece < max(s.Pieces[l.Name], 1); l.Piece++ {
		if records[l] == nil {
			return nil
		}
		piece := w.keyset.open(records[l], l)
		if piece == nil {
			return nil
		}
		part = append(part, piece...)
	}
	return part
}

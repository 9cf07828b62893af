package archive

import (
	"fmt"
	"maps"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/base/squeeze"
	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
)

// Snapshot is the blocks that the archive had at one cut.
type Snapshot struct {
	archive *Archive
	periods map[int64]period
}

// Snapshot notes what has been checkpointed. It can be read once that commit has returned.
func (a *Archive) Snapshot() Snapshot {
	a.mu.Lock()
	defer a.mu.Unlock()
	return Snapshot{a, maps.Clone(a.periods)}
}

// Periods returns the starts of the periods that have blocks, in order.
func (s Snapshot) Periods() []int64 { return slices.Sorted(maps.Keys(s.periods)) }

// Blocks returns how many blocks a period has.
func (s Snapshot) Blocks(start int64) (blocks uint64) {
	for _, g := range s.periods[start].generations() {
		blocks += g.Blocks
	}
	return blocks
}

// blockName returns the name of one of a period's blocks, which are counted through all its generations.
func (s Snapshot) blockName(start int64, number uint64) string {
	p := s.periods[start]
	for _, g := range p.Earlier {
		if number < g.Blocks {
			return s.archive.blockName(start, g.Number, number)
		}
		number -= g.Blocks
	}
	return s.archive.blockName(start, p.Number, number)
}

// Block reads one of a period's blocks into buf, which it may grow.
func (s Snapshot) Block(start int64, number uint64, buf *[]byte) (ingest.Block, error) {
	key := s.blockName(start, number)
	data, err := s.archive.store.Get(key)
	if err == nil {
		data, err = s.archive.store.Unseal(key, data)
	}
	if err == nil {
		*buf, err = squeeze.Expand((*buf)[:0], data)
	}
	if err != nil {
		return ingest.Block{}, fmt.Errorf("the archive cannot be read: %w", err)
	}
	r := wire.Reader{Buf: *buf}
	header := r.Bytes(r.Varint())
	return ingest.Block{Header: header, Rows: r.Buf}, r.Err
}

// each calls use for a period's blocks, in order.
func (s Snapshot) each(start int64, use func(ingest.Block) error) error {
	var buf []byte
	for n := range s.Blocks(start) {
		block, err := s.Block(start, n, &buf)
		if err != nil {
			return err
		}
		if err := use(block); err != nil {
			return err
		}
	}
	return nil
}

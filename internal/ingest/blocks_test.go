package ingest

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestABlockThatEndsEarlyDoesNotPassForTheEndOfTheArchive(t *testing.T) {
	cutShort := fmt.Errorf("the block is damaged: %w", io.EOF)
	blocks := Blocks{End: 3, Read: func(uint64, *[]byte) (Block, error) { return Block{}, cutShort }}
	if err := blocks.Feed(t.Context(), router(t, "{field: ts}").Into(func(*Batch) {})); !errors.Is(err, cutShort) {
		t.Errorf("got %v, want %v", err, cutShort)
	}
}

package api

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
)

// unpacksTo stands for parsing a body that unpacks to size, and notes each limit that it is tried under.
func unpacksTo(size int64, tried *[]int64) func(int64) (*ingest.Batch, error) {
	return func(limit int64) (*ingest.Batch, error) {
		*tried = append(*tried, limit)
		if size > limit {
			return nil, decode.ErrTooLarge
		}
		return &ingest.Batch{}, nil
	}
}

func TestABodyIsAdmittedByWhatItUnpacksTo(t *testing.T) {
	for _, c := range []struct {
		sent, unpacked int64
		want           []int64
	}{
		{100, 100, []int64{tinyRequest}},
		{5 << 20, 5 << 20, []int64{5 << 20}},
		{20 << 10, 500 << 10, []int64{tinyRequest, smallRequest}},
		{81 << 10, 30 << 20, []int64{81 << 10, smallRequest, maxRequest}},
		{2 << 20, 1 << 30, []int64{2 << 20, maxRequest}},
	} {
		var tried []int64
		_, _, err := newAdmission(256<<20).unpack(t.Context(), c.sent, unpacksTo(c.unpacked, &tried))
		if !slices.Equal(tried, c.want) || errors.Is(err, decode.ErrTooLarge) != (c.unpacked > maxRequest) {
			t.Errorf("%d bytes that unpack to %d were tried under %v, and gave %v", c.sent, c.unpacked, tried, err)
		}
	}
}

func TestALargeRequestWaitsForRoomWhileSmallOnesPass(t *testing.T) {
	a := newAdmission(256 << 20)
	var tried []int64
	_, releaseFirst, err := a.unpack(t.Context(), 81<<10, unpacksTo(30<<20, &tried))
	if err != nil {
		t.Fatal(err)
	}

	// The second gives up as soon as it is known to be large, so it fails only if it has to wait.
	second, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	_, _, err = a.unpack(second, 81<<10, func(limit int64) (*ingest.Batch, error) {
		if limit == smallRequest {
			if a.unpacked.large.TryAcquire(1) {
				t.Error("there is room beside the first large request")
			}
			giveUp()
		}
		return unpacksTo(30<<20, &tried)(limit)
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a second large request gave %v", err)
	}

	if _, _, err := a.unpack(t.Context(), 1000, unpacksTo(200<<10, &tried)); err != nil {
		t.Errorf("a small request gave %v", err)
	}
	releaseFirst()
	if _, _, err := a.unpack(t.Context(), 81<<10, unpacksTo(30<<20, &tried)); err != nil {
		t.Errorf("a large request gave %v, once the first was done", err)
	}
}

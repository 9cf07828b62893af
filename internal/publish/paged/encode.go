package paged

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// An estimate's flags.
const (
	anchored = 1 << iota
	absent
	sameNoise // as the estimate in its place in the cell before, so its scale and draws are left out
)

// AppendCells appends the stored form of some cells. Every number in it is a varint.
//
// It starts with how many cells, labels and estimates there are. Each cell then has
// its own counts of labels, estimates and missing windows, its labels and its estimates.
func AppendCells(dst []byte, cells []sink.Cell) []byte {
	var labels, estimates int
	for _, cell := range cells {
		labels += len(cell.Labels)
		estimates += len(cell.Estimates)
	}
	dst = appendInts(dst, len(cells), labels, estimates)
	var before []sink.Estimate
	for _, cell := range cells {
		dst = appendInts(dst, len(cell.Labels), len(cell.Estimates), cell.Missing)
		for _, label := range cell.Labels {
			dst = appendInts(dst, len(label))
			dst = append(dst, label...)
		}
		for i, e := range cell.Estimates {
			dst = appendEstimate(dst, e, i < len(before) && e.Scale == before[i].Scale && e.Draws == before[i].Draws)
		}
		before = cell.Estimates
	}
	return dst
}

func appendEstimate(dst []byte, e sink.Estimate, hasSameNoise bool) []byte {
	var flags int
	if e.Anchored {
		flags |= anchored
	}
	if e.Absent {
		flags |= absent
	}
	if hasSameNoise {
		flags |= sameNoise
	}
	dst = appendInts(dst, flags)
	dst = appendFloats(dst, e.Value, e.Low, e.High, e.Shortfall)
	if hasSameNoise {
		return dst
	}
	return appendFloats(dst, e.Scale, e.Draws)
}

func appendInts(dst []byte, numbers ...int) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, int64(n))
	}
	return dst
}

// appendFloats reverses each number's bytes. A round one ends in zeros, and so becomes a short varint.
func appendFloats(dst []byte, numbers ...float64) []byte {
	for _, x := range numbers {
		dst = binary.AppendVarint(dst, int64(bits.ReverseBytes64(math.Float64bits(x))))
	}
	return dst
}

// ReadCells reads what [AppendCells] wrote.
func ReadCells(data []byte) ([]sink.Cell, error) {
	d := decoder{Reader: wire.Reader{Buf: data}, text: string(data)}
	// All the cells share these, which spares two allocations for each.
	cells := make([]sink.Cell, d.count(len(data)))
	labels := make([]string, d.count(len(data)))
	estimates := make([]sink.Estimate, d.count(len(data)))

	var before []sink.Estimate
	for i := range cells {
		cell := &cells[i]
		cell.Labels = take(&labels, d.count(len(labels)))
		cell.Estimates = take(&estimates, d.count(len(estimates)))
		cell.Missing = int(d.Varint())
		for j := range cell.Labels {
			cell.Labels[j] = d.label()
		}
		for j := range cell.Estimates {
			cell.Estimates[j] = d.estimate(before, j)
		}
		before = cell.Estimates
	}
	switch {
	case d.Err != nil || d.More():
		return nil, errDamaged
	case len(cells) == 0:
		return nil, nil
	}
	return cells, nil
}

// take cuts the first n items off a slice, and returns them. It returns nil for none.
func take[T any](from *[]T, n int) []T {
	if n == 0 {
		return nil
	}
	taken := (*from)[:n:n]
	*from = (*from)[n:]
	return taken
}

type decoder struct {
	wire.Reader
	text string // all that it reads, of which labels are slices
}

// count reads a number from 0 to most.
func (d *decoder) count(most int) int {
	n := d.Varint()
	if n < 0 || n > int64(most) {
		d.Err = errDamaged
		return 0
	}
	return int(n)
}

func (d *decoder) label() string {
	length := len(d.Bytes(d.Varint()))
	end := len(d.text) - len(d.Buf)
	return d.text[end-length : end]
}

func (d *decoder) float() float64 {
	return math.Float64frombits(bits.ReverseBytes64(uint64(d.Varint())))
}

// estimate reads the one in a place, given those of the cell before.
func (d *decoder) estimate(before []sink.Estimate, place int) (e sink.Estimate) {
	flags := d.Varint()
	e.Anchored = flags&anchored != 0
	e.Absent = flags&absent != 0
	e.Value = d.float()
	e.Low = d.float()
	e.High = d.float()
	e.Shortfall = d.float()
	switch {
	case flags&sameNoise == 0:
		e.Scale = d.float()
		e.Draws = d.float()
	case place < len(before):
		e.Scale = before[place].Scale
		e.Draws = before[place].Draws
	default:
		d.Err = errDamaged
	}
	return e
}

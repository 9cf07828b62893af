package formula

import (
	"errors"
	"math"
	"math/bits"
	"sort"
	"strconv"
	"strings"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

var errBucket = errors.New("bucket needs a width above 0, as in bucket(price, 10), or rising edges, as in bucket(price, [10, 50, 100])")

func (c *Compiler) bucketCall(s *scope, number, size *node) (*part, error) {
	p, err := c.compile(s, number, Number)
	if err != nil {
		return nil, err
	}
	if size.kind == listNode {
		return c.bucketBetween(p, size.args)
	}
	if !size.isLiteral(Number) || size.constant.number(nil).Float <= 0 {
		return nil, errBucket
	}
	return bucketOfWidth(p, size.constant.number(nil).Float), nil
}

// bucketOfWidth gives the greatest multiple of the width that is no more than the number.
func bucketOfWidth(p *part, width float64) *part {
	// Three times 0.1 is not the float64 nearest 0.3, but 3 over 10 is. So the width
	// is taken as the decimal fraction that was typed.
	const mostDecimals = 22 // a float64 holds no higher power of ten exactly
	numerator := width
	denominator := 1.0
	if _, decimals, _ := strings.Cut(plain(width), "."); len(decimals) <= mostDecimals {
		denominator = math.Pow10(len(decimals))
		numerator = math.Round(width * denominator)
	}
	edge := func(n float64) float64 { return n * numerator / denominator }

	return numberPart(bucketWork, func(e *Event) decode.Exact {
		x := p.number(e).Float
		n := math.Floor(x / width) // which rounding can leave one out
		switch {
		case edge(n+1) <= x:
			n++
		case edge(n) > x:
			n--
		}
		return decode.Exact{Float: edge(n)}
	}, p)
}

// bucketBetween gives the range that holds the number, written as a histogram's bins are.
func (c *Compiler) bucketBetween(p *part, literals []*node) (*part, error) {
	var edges []float64
	var names [][]byte
	from := "-inf"
	for _, literal := range literals {
		if !literal.isLiteral(Number) {
			return nil, errBucket
		}
		edge := literal.constant.number(nil).Float
		if len(edges) > 0 && edge <= edges[len(edges)-1] {
			return nil, errBucket
		}
		edges = append(edges, edge)
		names = append(names, []byte("["+from+","+plain(edge)+")"))
		from = plain(edge)
	}
	if len(edges) == 0 {
		return nil, errBucket
	}
	names = append(names, []byte("["+from+",inf)"))
	p = c.share(p)
	return choose(hasValue(p), rangeName(p, edges, names), missing(Text)), nil
}

// rangeName gives one of some names, which are one more than the edges between them.
func rangeName(p *part, edges []float64, names [][]byte) *part {
	longest := 0
	for _, name := range names {
		longest = max(longest, len(name))
	}
	searchSteps := bits.Len(uint(len(edges)))
	named := textPart(stepWork*float64(1+searchSteps), longest, func(e *Event) []byte {
		x := p.number(e).Float
		if math.IsNaN(x) {
			e.Fail(drop.BadNumber, p.field)
		}
		return names[sort.Search(len(edges), func(i int) bool { return x < edges[i] })]
	}, p)
	named.rebuild = func(_ *Compiler, f form) *part {
		changed := make([][]byte, len(names))
		for i, name := range names {
			changed[i] = f.appendTo(nil, name)
		}
		return rangeName(p, edges, changed)
	}
	return named
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

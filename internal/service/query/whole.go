package query

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/window"
)

// A query with no bucket of time is an ordinary one, whose range lies within one long
// window. So each person has one allowance over the range. The engine reads and charges
// only the periods inside the range, each at the price of a scope that crosses periods.

// periodsOf returns a dataset's periods or, if it has none, days.
func periodsOf(dataset *config.Dataset) window.Grid {
	periods, periodic := dataset.Periods()
	if !periodic {
		periods.Size, _ = window.ParseSize("1d")
	}
	return periods
}

// readable cuts a range to what can have events, so that a generous one needs no vast window.
// If none of it can, the range stays as it is, for the engine to refuse.
func readable(dataset *config.Dataset, asked window.Span, now time.Time, overFiles bool) window.Span {
	periods := periodsOf(dataset)
	span := asked
	span.End = min(span.End, periods.At(now.Add(dataset.MaxFuture.Duration).Unix()).End)
	if dataset.Archive != nil && !overFiles {
		span.Start = max(span.Start, periods.At(now.Add(-dataset.Archive.Keep.Duration).Unix()).Start)
	}
	if span.Start >= span.End {
		return asked
	}
	return span
}

// windowOver returns the shortest size that has one window over all of a range. It is a
// whole number of periods, so no period lies in two windows, and a share buys all that it can.
func windowOver(dataset *config.Dataset, span window.Span) (string, *config.Error) {
	periods := periodsOf(dataset)
	unit := strings.TrimLeft(periods.Size.String(), "0123456789")
	each, _ := strconv.Atoi(strings.TrimSuffix(periods.Size.String(), unit))

	const mostPeriods = 10_000 // that a window may charge
	for count := 1; count <= mostPeriods; count++ {
		size, err := window.ParseSize(fmt.Sprint(count*each, unit))
		if err != nil {
			break
		}
		if (window.Grid{Size: size, Zone: periods.Zone}).At(span.Start).End >= span.End {
			return size.String(), nil
		}
	}
	return "", config.Errorf("from", "the range is too long to be one window, with periods of %v; shorten it, or give the query windows", periods.Size)
}

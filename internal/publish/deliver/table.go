package deliver

import (
	"context"
	"errors"

	"github.com/noisefloor-dp/noisefloor/internal/publish/table"
)

// History is the stored releases, less those that others have replaced.
type History interface {
	Newest() (number uint64, newer <-chan struct{})
	Standing(after uint64) (releases []table.Release, last uint64, err error)
	TableCursor(name string) (table.Cursor, error)
	SetTableCursor(name string, cursor table.Cursor) error
}

// Table is a sink in which a repeated release leaves no trace.
type Table interface {
	// Write returns [table.ErrLacks], and adds nothing, unless the table has the release that previous names.
	Write(ctx context.Context, previous *table.Key, releases []table.Release) error
}

// ToTable returns a feed that keeps its place under a name. Each step has the table
// confirm the one before, and if it cannot, the feed starts again from the oldest release.
// That serves for a new URL, an emptied table, and a database that has gone back to a backup.
func ToTable(log History, name string, t Table) *Feed {
	var p patience
	from := func(ctx context.Context, cursor table.Cursor) (uint64, error) {
		releases, last, err := log.Standing(cursor.Number)
		if err != nil {
			return 0, err
		}
		size := 0
		for _, r := range releases {
			size += values(r.Release)
		}
		err = p.try(ctx, size, func(ctx context.Context) error { return t.Write(ctx, cursor.Previous, releases) })
		if err != nil || last == cursor.Number {
			return last, err
		}
		cursor.Number = last
		if len(releases) > 0 {
			cursor.Previous = new(releases[len(releases)-1].Key())
		}
		return last, log.SetTableCursor(name, cursor)
	}
	step := func(ctx context.Context) (uint64, error) {
		cursor, err := log.TableCursor(name)
		if err != nil {
			return 0, err
		}
		last, err := from(ctx, cursor)
		if !errors.Is(err, table.ErrLacks) {
			return last, err
		}
		// This is stored first, since the writes that follow may bring the missing release back before the others.
		if err := log.SetTableCursor(name, table.Cursor{}); err != nil {
			return 0, err
		}
		return from(ctx, table.Cursor{})
	}
	return &Feed{log.Newest, step}
}

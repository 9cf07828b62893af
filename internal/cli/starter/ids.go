package starter

import (
	"fmt"
	"slices"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
)

const (
	// enoughRepeats is how many values must repeat before what goes with them is more than chance.
	enoughRepeats = 5
	// manyValues is more than a column of labels usually has.
	manyValues = 20
)

// idColumn is a column read as a run would read a person: in canonical form, and without placeholders.
type idColumn struct {
	*column
	subject
	rank rank

	ids      []int32 // of each row, numbered from 1; 0 where it has none
	rows     int     // that have one
	count    int     // of different ones
	repeated int     // how many of those are in more than one row
	busiest  int     // the rows of the commonest

	placeholder string // 0 or -1, if the column has that for nobody, as for a shop's guests
}

func newIDColumn(c *column) *idColumn {
	id := &idColumn{column: c, subject: subjectOf(c.path), ids: make([]int32, len(c.values))}
	id.rank = rankOf(c, id.subject)
	numbers := map[string]int32{}
	uses := []int{0}
	for row, v := range c.values {
		text := mask.PersonID(v)
		if text == nil {
			continue
		}
		number := numbers[string(text)]
		if number == 0 {
			number = int32(len(uses))
			numbers[string(text)] = number
			uses = append(uses, 0)
		}
		id.ids[row] = number
		id.rows++
		uses[number]++
		id.repeated += points(uses[number] == 2, 1)
	}
	id.count = len(numbers)
	for _, text := range []string{"0", "-1"} {
		number := numbers[text]
		if number != 0 && id.count >= manyValues && uses[number] == slices.Max(uses) && id.isFarTooCommon(uses[number]) {
			id.forget(number)
			id.placeholder = text
			uses[number] = 0
			break
		}
	}
	id.busiest = slices.Max(uses)
	return id
}

// isFarTooCommon reports whether so many rows are a fair part of all, and ten times what an id usually has.
func (c *idColumn) isFarTooCommon(rows int) bool {
	return 20*rows >= c.rows && rows*c.count >= 10*c.rows
}

// forget takes one id out of every row.
func (c *idColumn) forget(number int32) {
	for row, id := range c.ids {
		switch {
		case id == number:
			c.ids[row] = 0
			c.rows--
		case id > number:
			c.ids[row]--
		}
	}
	c.count--
	c.repeated--
}

// isLabel reports whether a column has too few values to be people, as with client: ios or web.
func (c *idColumn) isLabel() bool {
	switch {
	case c.rows < 50:
		return c.rows == 0 || !c.isID && c.qualified && c.count <= 2 && c.rows > 4
	case c.rank == personID:
		return c.count == 1 || !c.isID && c.count == 2
	case c.isID && c.rank > otherID:
		return c.count < 5
	}
	return c.count < manyValues
}

// isUnique reports whether each row has an id of its own, but for a few that were sent twice.
func (c *idColumn) isUnique() bool { return c.rows >= manyValues && c.count*200 >= c.rows*199 }

func (c *idColumn) repeats() bool { return c.repeated >= enoughRepeats && !c.isUnique() }

// link is how one id goes with another, in the rows that have both.
type link struct {
	// each is how many of the other go with one that repeats, on average. It is 1 for a
	// device and its user, and more for a user and their devices.
	each  float64
	shown bool // enough repeat to tell; if not, each is 1
}

func (c *idColumn) linkTo(other *idColumn) link {
	rows := make([]int, c.count+1)
	partners := make([]int, c.count+1)
	seen := map[[2]int32]bool{}
	for row, id := range c.ids {
		pair := [2]int32{id, other.ids[row]}
		if pair[0] == 0 || pair[1] == 0 {
			continue
		}
		rows[id]++
		if !seen[pair] {
			seen[pair] = true
			partners[id]++
		}
	}
	var repeated, total int
	for id, n := range rows {
		if n > 1 {
			repeated++
			total += partners[id]
		}
	}
	// A handful with many rows each, such as a few tenants, show as much as many with two.
	if repeated < enoughRepeats && total < manyValues {
		return link{each: 1}
	}
	return link{each: float64(total) / float64(repeated), shown: true}
}

// isTwin reports whether the rows show two ids to name the same things.
func (c *idColumn) isTwin(other *idColumn) bool {
	there := c.linkTo(other)
	return there.shown && there.each <= justOne && other.linkTo(c).each <= justOne
}

// fills counts the rows in which a column has an id and another has none.
func (c *idColumn) fills(other *idColumn) (rows int) {
	for row, id := range c.ids {
		rows += points(id != 0 && other.ids[row] == 0, 1)
	}
	return rows
}

// evidence says how full and how repeated a column is.
func (c *idColumn) evidence(events int) string {
	if c.isUnique() {
		return fmt.Sprintf("in %s of rows, and different in each", percent(c.rows, events))
	}
	return fmt.Sprintf("in %s of rows, with %d different ids", percent(c.rows, events), c.count)
}

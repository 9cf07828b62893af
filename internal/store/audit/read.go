package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/store"
)

// Filter chooses records. What is left empty matches all.
type Filter struct {
	Principal string    `query:"principal"`
	Action    string    `query:"action" doc:"An action, or the part before its dot"`
	Dataset   string    `query:"dataset"`
	Field     string    `query:"field"`
	Result    string    `query:"result" enum:"done,refused,failed"`
	From      time.Time `query:"from"`
	To        time.Time `query:"to"`
	After     uint64    `query:"after" doc:"Only records with a higher number"`
	Before    uint64    `query:"before" doc:"Only records with a lower number"`
	Newest    bool      `query:"newest" doc:"Start from the newest record, and go back"`
	Limit     int       `query:"limit" minimum:"1" maximum:"10000" default:"1000"`
}

func (f Filter) matches(r Record) bool {
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	action := is(f.Action, r.Action) || strings.HasPrefix(r.Action, f.Action+".")
	field := f.Field == "" || slices.Contains(r.Fields, f.Field)
	inTime := !r.Time.Before(f.From) && (f.To.IsZero() || r.Time.Before(f.To))
	return is(f.Principal, r.Principal) && is(f.Dataset, r.Dataset) && is(f.Result, r.Result) && action && field && inTime
}

// each calls use for the records on disk after a number.
func (l *Log) each(after uint64, use func(number uint64, stored []byte) error) error {
	return l.eachIn(Filter{After: after}, use)
}

// eachIn calls use for the records on disk within a filter's numbers, in its order.
func (l *Log) eachIn(f Filter, use func(number uint64, stored []byte) error) error {
	e, err := l.settled()
	if err != nil {
		return err
	}
	end := e.Last + 1
	if f.Before != 0 {
		end = min(end, f.Before)
	}
	keys := store.Range{From: keyOf(max(f.After, e.Trimmed) + 1), To: keyOf(end), Backwards: f.Newest}
	return l.store.Scan(keys, func(key string, stored []byte) error {
		number, err := strconv.ParseUint(key[len(recordKey):], 16, 64)
		if err != nil {
			return err
		}
		return use(number, stored)
	})
}

// List returns the records that match a filter and that the reader may see, in the filter's order.
func (l *Log) List(f Filter, visible func(dataset string) bool) ([]Record, error) {
	records := []Record{}
	if err := l.Flush(true); err != nil {
		return nil, err
	}
	err := l.eachIn(f, func(number uint64, stored []byte) error {
		var r Record
		l.open(stored, &r) // an altered record is listed too; Verify is what tells of it
		r.Number = number
		if !f.matches(r) || !visible(r.Dataset) {
			return nil
		}
		records = append(records, r)
		if len(records) == f.Limit {
			return store.Stop
		}
		return nil
	})
	return records, err
}

// After returns the next few records after a number, as they are stored, and the
// number to go on from.
func (l *Log) After(number uint64) (stored [][]byte, last uint64, err error) {
	last = number
	err = l.each(number, func(n uint64, record []byte) error {
		stored = append(stored, bytes.Clone(record))
		last = n
		if len(stored) == 1000 {
			return store.Stop
		}
		return nil
	})
	return stored, last, err
}

// Verdict is what [Log.Verify] found.
type Verdict struct {
	First     uint64   `json:"first"`
	Last      uint64   `json:"last"`
	Signature string   `json:"signature" doc:"Of the last record; it fixes all before it"`
	Problems  []string `json:"problems,omitempty" doc:"The first few, in order"`
}

// Verify checks every record that has not expired.
func (l *Log) Verify() (Verdict, error) {
	l.trimming.Lock()
	defer l.trimming.Unlock()
	e, err := l.settled()
	v := Verdict{First: e.Trimmed + 1, Last: e.Last, Signature: e.Signature}
	found := func(format string, args ...any) {
		if len(v.Problems) < 20 {
			v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
		}
	}
	next := v.First
	previous := "" // the last record's signature, or "" if that is unknown or not to be trusted
	err = cmp.Or(err, l.each(e.Trimmed, func(number uint64, stored []byte) error {
		if number > e.Last {
			return store.Stop
		}
		if number > next {
			found("record %d has been removed%s", next, andUpTo(next, number-1))
			previous = ""
		}
		var r Record
		signature, sound := l.open(stored, &r)
		chained := previous == "" || r.Previous == previous
		fitsEnd := number != e.Last || signature == e.Signature
		if !sound || r.Number != number || !chained || !fitsEnd {
			found("record %d has been altered", number)
			signature = ""
		}
		next = number + 1
		previous = signature
		return nil
	}))
	if next <= e.Last {
		found("the log is truncated: record %d is missing%s", next, andUpTo(next, e.Last))
	}
	return v, err
}

func andUpTo(first, last uint64) string {
	if first == last {
		return ""
	}
	return fmt.Sprintf(", with all up to %d", last)
}

// Trim deletes the records from before a time, but none past a number. Only a
// sound record's time counts, so that nobody can make one expire by altering it.
func (l *Log) Trim(before time.Time, upTo uint64) error {
	l.trimming.Lock()
	defer l.trimming.Unlock()
	e, err := l.settled()
	last := e.Trimmed
	err = cmp.Or(err, l.each(last, func(number uint64, stored []byte) error {
		var r Record
		_, sound := l.open(stored, &r)
		if !sound {
			return nil // it goes only if a sound record after it does
		}
		if r.Number != number || number > upTo || !r.Time.Before(before) {
			return store.Stop
		}
		last = number
		return nil
	}))
	if err != nil || last == e.Trimmed {
		return err
	}
	b := l.store.NewBatch()
	b.DeleteRange(store.Range{From: recordKey, To: keyOf(last + 1)})
	b.AtCommit(func() { l.ends.Trimmed = last })
	l.Add(b, Record{Principal: System, Action: "audit.trim", Count: int64(last - e.Trimmed), Detail: fmt.Sprint("up to record ", last)})
	return l.store.Commit(b)
}

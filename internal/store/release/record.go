package release

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/noisefloor-dp/noisefloor/internal/publish/paged"
	"github.com/noisefloor-dp/noisefloor/internal/store"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
	"github.com/noisefloor-dp/noisefloor/sink"
)

// record is one stored release. It is a line of JSON without the cells. Those follow
// it in their binary form or, if they are many, are in parts of their own.
type record struct {
	Fingerprint string `json:"fingerprint"`
	Format      int    `json:"format,omitempty"`
	sink.Release

	Parts  string       `json:"parts,omitempty"` // their id
	Layout paged.Layout `json:"layout,omitzero"`

	key    string
	number uint64
}

const (
	anchorsFormat = 1 // the first whose estimates say whether they are anchored
	binaryFormat  = 2 // the first whose cells are not in its JSON
)

// errExpired means that a release was deleted after its record was read, and before its parts were.
var errExpired = errors.New("the release has just expired")

// encode returns a release's record, and adds any parts that it has to a batch.
func encode(b *store.Batch, r sink.Release, fingerprint string) (record, []byte) {
	stored := record{Fingerprint: fingerprint, Format: binaryFormat, Release: r}
	if paged.IsLarge(r) {
		stored.Parts = strings.ToLower(rand.Text())
		stored.Layout = paged.Write(r, func(part string, data []byte) { b.Seal(partsOf(stored.Parts)+part, data, nil) })
		stored.Cells = nil
	}
	head := stored
	head.Cells = nil
	data, err := json.Marshal(head)
	b.Fail(err)
	return stored, paged.AppendCells(append(data, '\n'), stored.Cells)
}

func partsOf(id string) string { return byPart + id + "/" }

// decode opens a record. One whose key is lost reads as a lost window.
func (l *Log) decode(key string, number uint64, sealed []byte) (record, error) {
	if r, ok := l.recent.get(key); ok {
		return r, nil
	}
	data, err := l.store.Unseal(key, sealed)
	if errors.Is(err, keyring.ErrLost) {
		return lost(key, number)
	}
	r := record{key: key, number: number}
	if err == nil {
		err = r.parse(data)
	}
	if err != nil {
		return record{}, err
	}
	l.recent.put(key, r)
	return r, nil
}

func (r *record) parse(data []byte) error {
	head, cells, _ := bytes.Cut(data, []byte{'\n'})
	err := json.Unmarshal(head, r)
	if err == nil && r.Format >= binaryFormat {
		r.Cells, err = paged.ReadCells(cells)
	}
	if err == nil && r.Format < anchorsFormat {
		r.anchor()
	}
	return err
}

// anchor marks the estimates of a record from before [anchorsFormat]. It does not
// tell a quantile from a mean or a variance, so all three are anchored. Nor does
// it hold its threshold, so its counts keep the intervals that they have.
func (r *record) anchor() {
	for _, cell := range r.Cells {
		for i := range cell.Estimates {
			cell.Estimates[i].Anchored = r.Measures[i].Within != nil
		}
	}
}

func lost(key string, number uint64) (record, error) {
	path := strings.Split(key, "/")
	start, startErr := store.ParseTimeKey(path[2])
	end, endErr := store.ParseTimeKey(path[3])
	r := sink.Release{Metric: path[1], Start: time.Unix(start, 0), End: time.Unix(end, 0), Status: sink.Lost}
	return record{Release: r, key: key, number: number}, errors.Join(startErr, endErr)
}

// open returns a record's release, without reading any of its parts.
func (l *Log) open(r record) paged.Release {
	release := paged.Of(r.Release)
	if r.Parts != "" {
		key, prefix := r.key, partsOf(r.Parts)
		release = paged.Open(r.Release, r.Layout, func(part string) ([]byte, error) { return l.readPart(key, prefix+part) })
	}
	release.Number = r.number
	return release
}

// readPart reads one part of the record that has a key.
func (l *Log) readPart(key, part string) ([]byte, error) {
	sealed, err := l.store.Get(part)
	if err != nil {
		return nil, err
	}
	if sealed != nil {
		return l.store.Unseal(part, sealed)
	}
	// A record and its parts are deleted in one batch.
	switch stands, err := l.store.Get(key); {
	case err != nil:
		return nil, err
	case stands == nil:
		return nil, errExpired
	}
	return nil, fmt.Errorf("the record %s lacks its part %s", key, part)
}

package window

import (
	"encoding/binary"

	"github.com/noisefloor-dp/noisefloor/internal/base/wire"
)

// openGroups is the groups in which someone waits. An entry holds a place in it.
// There are far fewer groups than cells, so it mostly stays in the processor's cache.
type openGroups struct {
	index map[uint64]int // by digest
	all   []openGroup
	free  []int
	bytes int64
}

type openGroup struct {
	digest uint64
	latest int64 // the start of the last window in which anyone has waited
	key    string
}

const bytesPerOpenGroup = 80

// find returns a group's place, and keeps it open until a window has been settled.
func (o *openGroups) find(g Group, start int64) int {
	if at, known := o.index[g.Digest]; known {
		o.all[at].latest = max(o.all[at].latest, start)
		return at
	}
	at := len(o.all)
	if last := len(o.free) - 1; last >= 0 {
		at = o.free[last]
		o.free = o.free[:last]
	} else {
		o.all = append(o.all, openGroup{})
	}
	o.all[at] = openGroup{digest: g.Digest, latest: start, key: string(g.Key)}
	o.index[g.Digest] = at
	o.bytes += int64(bytesPerOpenGroup + len(g.Key))
	return at
}

// closeBefore forgets the groups whose windows all start before a time.
func (o *openGroups) closeBefore(through int64) {
	for digest, at := range o.index {
		if o.all[at].latest < through {
			o.bytes -= int64(bytesPerOpenGroup + len(o.all[at].key))
			delete(o.index, digest)
			o.all[at] = openGroup{}
			o.free = append(o.free, at)
		}
	}
}

// of returns the group of an entry that is for a cell.
func (o *openGroups) of(entry []int64) *openGroup { return &o.all[entry[cellWord]>>flagBits] }

// startOf returns the start of such an entry's window, by undoing cellName.
func (o *openGroups) startOf(entry []int64) int64 {
	return int64(uint64(entry[0]) - o.of(entry).digest)
}

// write stores a cell's window and group with each entry that is in it, so that a
// person's record stands alone, and a group leaves the disk with its last person.
func (o *openGroups) write(w *wire.Writer, entry []int64) {
	if entry[cellWord]&isGroup != 0 {
		writeWords(w, entry[cellWord:])
		return
	}
	key := o.of(entry).key
	w.Buf = binary.AppendVarint(w.Buf, o.startOf(entry)<<flagBits|entry[cellWord]&entryCut)
	writeWords(w, entry[cellWord+1:])
	w.Buf = binary.AppendVarint(w.Buf, int64(len(key)))
	w.Buf = append(w.Buf, key...)
}

func (o *openGroups) read(r *wire.Reader, entry []int64) {
	readWords(r, entry[cellWord:])
	stored := entry[cellWord]
	if stored&isGroup == 0 {
		start := stored >> flagBits
		g := Group{Digest: uint64(entry[0]) - uint64(start), Key: r.Bytes(r.Varint())}
		entry[cellWord] = int64(o.find(g, start))<<flagBits | stored&entryCut
	}
}

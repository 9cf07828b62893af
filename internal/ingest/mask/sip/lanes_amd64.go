//go:build !purego

package sip

import (
	"encoding/binary"

	"golang.org/x/sys/cpu"
)

const (
	lanes     = 8
	mostWords = 9 // enough for SHA-256 in hexadecimal
)

// tray holds texts of as many words as each other, which so take the same steps, until there is one for each lane.
type tray struct {
	words  [mostWords][lanes]uint64
	places [lanes]int // of their sums
	count  uint
}

// trays has one for each number of whole words in a text.
type trays [mostWords]tray

// Add adds a text, and does not keep it.
func (q *Queue) Add(text []byte) {
	length := uint(len(text))
	whole := length / 8
	if whole >= mostWords || !cpu.X86.HasAVX2 {
		q.addAlone(text)
		return
	}
	t := &q.trays[whole]
	lane := t.count % lanes
	t.places[lane] = q.count
	t.count++
	q.count++

	// SipHash ends a text with a word of the bytes that are left, under its length.
	var left uint64
	if length >= 8 {
		for i := range whole {
			t.words[i][lane] = binary.LittleEndian.Uint64(text[8*i : 8*i+8])
		}
		left = binary.LittleEndian.Uint64(text[length-8:length]) >> 8 >> (56 - 8*(length%8))
	} else {
		for i := len(text) - 1; i >= 0; i-- {
			left = left<<8 | uint64(text[i])
		}
	}
	t.words[whole][lane] = left | uint64(length)<<56
	if lane == lanes-1 {
		q.empty(int(whole))
	}
}

func (q *Queue) finish() {
	for whole := range q.trays {
		if q.trays[whole].count > 0 {
			q.empty(whole)
		}
	}
}

// empty hashes the texts in one tray.
func (q *Queue) empty(whole int) {
	t := &q.trays[whole]
	var sums [2][lanes]uint64
	hashLanes(&q.key, &t.words, whole+1, q.isWide, &sums)
	all := q.room()
	for lane, place := range t.places[:t.count] {
		all[place] = [2]uint64{sums[0][lane], sums[1][lane]}
	}
	t.count = 0
}

// hashLanes hashes the first few words of each lane. Unless the sums are wide, it leaves their second halves alone.
//
//go:noescape
func hashLanes(key *[2]uint64, words *[mostWords][lanes]uint64, count int, isWide bool, sums *[2][lanes]uint64)

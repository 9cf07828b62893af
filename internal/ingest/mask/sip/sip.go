// Package sip works out SipHash-2-4 for many short texts under one key. With AVX2
// it hashes eight at once. Elsewhere it calls the library for each, since NEON's
// two lanes would be no faster. The sums are the library's either way.
package sip

import (
	"fmt"

	"github.com/dchest/siphash"
)

// Queue takes texts one by one, and gives their sums together. It is not safe for concurrent use.
type Queue struct {
	key    [2]uint64
	isWide bool
	count  int // of the texts since Sums was last called
	sums   [][2]uint64
	trays  trays
}

// New64 returns a queue for sums of 64 bits, each of which is the first of a pair.
func New64(key [2]uint64) *Queue { return &Queue{key: key} }

// New128 returns a queue for sums of 128 bits.
func New128(key [2]uint64) *Queue { return &Queue{key: key, isWide: true} }

// Sums returns the sums of the texts that were added since it was last called,
// in their order. They are good until the next text is added.
func (q *Queue) Sums() [][2]uint64 {
	q.finish()
	sums := q.room()
	q.count = 0
	return sums
}

// room returns a place for the sum of each text so far.
func (q *Queue) room() [][2]uint64 {
	if q.count > len(q.sums) {
		q.sums = append(q.sums, make([][2]uint64, 2*q.count-len(q.sums))...)
	}
	return q.sums[:q.count]
}

// addAlone hashes a text at once.
func (q *Queue) addAlone(text []byte) {
	var sum [2]uint64
	if q.isWide {
		sum[0], sum[1] = siphash.Hash128(q.key[0], q.key[1], text)
	} else {
		sum[0] = siphash.Hash(q.key[0], q.key[1], text)
	}
	q.count++
	q.room()[q.count-1] = sum
}

// Format keeps the key and the texts out of logs.
func (*Queue) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "[keys]") }

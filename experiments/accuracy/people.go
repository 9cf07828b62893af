package main

import (
	"iter"
	"time"
)

const (
	day    = 24 * time.Hour
	people = "measures: [{name: people, kind: people}]"
)

// countPeople sends a step's events and closes it. It sets truth to each key's people, unbounded, and returns their sum.
func (l *live) countPeople(events iter.Seq2[int, int], truth []float64) (total float64, err error) {
	clear(truth)
	seen := map[[2]int]bool{}
	for person, key := range events {
		l.send(person, key)
		if pair := [2]int{person, key}; !seen[pair] {
			seen[pair] = true
			truth[key]++
		}
	}
	return float64(len(seen)), l.closeStep()
}

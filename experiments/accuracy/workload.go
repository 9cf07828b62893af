package main

import (
	"iter"
	"math"
	"math/rand/v2"
)

// law is Zipf and Mandelbrot's on 1..most, with P(x) in proportion to (x+q)^-s.
type law struct {
	most int
	q, s float64
}

// sampler draws x-1.
func (l law) sampler(random *rand.Rand) *rand.Zipf {
	return rand.NewZipf(random, l.s, l.q+1, uint64(l.most-1))
}

// workload gives each person some events, and each event its own key and a uniformly random step.
type workload struct {
	people       int
	events, keys law
	steps        int
}

// dpsqlp is the synthetic workload of DP-SQLP (Zhang and others, VLDB 2024).
func dpsqlp(steps int) workload {
	return workload{10_000_000, law{100_000, 26, 6.738}, law{1_000_000, 1000, 1.4}, steps}
}

// traffic makes a workload's events in the order of their steps. It holds only each person's next one.
type traffic struct {
	random  *rand.Rand
	keys    *rand.Zipf
	waiting [][]visitor // by the step of their next event
}

type visitor struct {
	person, left int32
	at           float64 // in steps
}

// traffic is the same each time. The engine's noise is not.
func (w workload) traffic() *traffic {
	random := rand.New(rand.NewPCG(1, 2))
	t := &traffic{random, w.keys.sampler(random), make([][]visitor, w.steps)}
	events := w.events.sampler(random)
	for person := range w.people {
		t.schedule(visitor{person: int32(person), left: int32(events.Uint64()) + 1})
	}
	return t
}

// schedule moves a visitor to the earliest of their remaining events, which are uniform over the time that is left.
func (t *traffic) schedule(v visitor) {
	v.at += (float64(len(t.waiting)) - v.at) * -math.Expm1(-t.random.ExpFloat64()/float64(v.left))
	step := min(int(v.at), len(t.waiting)-1)
	t.waiting[step] = append(t.waiting[step], v)
}

// step yields the person and the key, both from 0, of each event in a step. Call it for each step in turn.
func (t *traffic) step(step int) iter.Seq2[int, int] {
	return func(yield func(person, key int) bool) {
		for i := 0; i < len(t.waiting[step]); i++ { //nolint:intrange // it grows as people come again
			v := t.waiting[step][i]
			if !yield(int(v.person), int(t.keys.Uint64())) {
				return
			}
			v.left--
			if v.left > 0 {
				t.schedule(v)
			}
		}
		t.waiting[step] = nil
	}
}

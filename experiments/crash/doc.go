// Package crash holds only tests. They fail the disk, kill the process and flip
// bits, and hold what is left to a model that shares no code with the engine.
// make crash runs them at length. docs/evidence.md gives the method.
package crash

// Package window turns events into bounded increments.
//
// A [Grid] says which window holds an event. [Allowances] says how much of the
// event may count, given what the same person has already added in the scope.
// Whatever a person sends, their increments in one scope touch at most
// [Bounds.MaxCells] cells and, over all of those, add up to no more than
// [Bounds.Sensitivities] allows. Package mechanism sizes its noise by that.
//
// Times are Unix seconds. The package does no I/O and reads no clock.
package window

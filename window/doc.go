// Package window turns events into bounded increments.
//
// A [Grid] says which window holds an event. [Allowances] says how much of the
// event may count, given what the same person has already added in the scope.
// Whatever a person sends, their increments in one scope touch at most
// [Bounds.MaxCells] cells and, over all of those, add up to no more than
// [Bounds.Sensitivities] allows. Package mechanism sizes its noise by that.
//
// # Why the bounds hold
//
// [Allowances.Add] keeps three invariants, and the privacy argument in package
// mechanism needs all three.
//
//  1. A person has one entry for each cell that they have touched, and never
//     more than MaxCells of them. Closing a window frees none.
//  2. An entry records what the person has added to its cell, and an increment
//     is only ever what that record still has room for. The argument for each
//     kind of measure is beside its code, in entry.go.
//  3. An event's increment depends on that event and on its person's entries
//     alone. So taking one person out of the input changes nobody else's.
//
// The caller must keep one table for the whole of a scope. A second table for
// the same scope would give everyone a second allowance.
//
// Times are Unix seconds. The package does no I/O and reads no clock.
package window

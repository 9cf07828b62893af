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
// # When bounds are learned
//
// [Waiting] takes the place of Allowances. It keeps invariants 1 and 3, and adds
// each person's events up by cell until their window closes. [Waiting.Settle] then
// turns those totals into increments, in units of which every person has the same
// number, whatever the bound. A bound says only how much one unit stands for. So
// no bound, however it was learned and however often it changes, can let a person
// past their allowance: one check in integers, Waiting.spend, sees to that.
//
// [Waiting.Survey] counts people into the histograms from which bounds are learned.
// A person adds 1 to at most one bin of each.
//
// # Looking back
//
// A [Slide] bounds a sliding window from the blocks of steps that it covers, and
// [Origins] lets a window count who was in an earlier one. Both only change what a
// person offers. That still goes through Waiting.spend, so the bounds hold as they are.
// What they add is that a person's earlier events bear on a later window, and the
// caller must charge the periods of those too.
//
// # Many tables for one scope
//
// Tables may be packed, and share a [Roster] of their people's tokens. That changes
// how a person's entries are held, and nothing of what they are.
//
// The caller must keep a person in one table for the whole of a metric's scope. A
// second table would give them a second allowance.
//
// Times are Unix seconds. The package does no I/O and reads no clock.
package window

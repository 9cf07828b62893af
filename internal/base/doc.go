// Package base holds no code. Its subpackages are small tools that the rest is
// built on:
//
//   - discrete draws exactly from the discrete Laplace and Gaussian laws.
//   - tails works out the margins of 95% intervals.
//   - wire reads and cuts up the binary parts of a checkpoint.
//   - bigslice makes large slices on huge pages.
//   - headroom paces the garbage collector.
//   - wait pauses a loop.
//
// They import only the standard library, so any package may use them, the public
// ones included. Privacy rests on one of them: discrete.
package base

// Package vector holds the two loops that look at every byte of JSON and CSV.
// [Marks] finds where a few bytes stand in a text, and [Members] passes over the
// members of an object whose keys are the expected ones.
//
// Each loop is written three times: with AVX2, with NEON, and in plain Go for
// other machines and the build tag purego. The plain one defines the result, and
// fuzz tests hold the others to it. The assembly writes only numbers, never a
// pointer, and reads only memory that this package has measured or padded.
package vector

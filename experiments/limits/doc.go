// Package limits holds only tests. They try each stated limit just under and far
// over, against the program. make limits does so under a cap on memory and time.
package limits

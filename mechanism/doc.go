// Package mechanism adds bounded increments into noised accumulators and
// decides which cells may show. It knows no person and does no I/O.
//
// # Why a scope is (epsilon, delta)-differentially private
//
// Take two inputs that differ by one person. Package window lets that person
// touch at most MaxCells cells, and changes nobody else's increments.
//
// Cells that hold at least max(K, 1) people without the person are candidates
// in both inputs. Over all of them the person moves accumulator i by at most
// its sensitivity s_i, and it carries Laplace noise of scale s_i/epsilon_i,
// where the epsilon_i add up to epsilon. That is epsilon-differentially private,
// and the threshold, the means and the intervals only post-process it.
//
// A cell that reaches max(K, 1) only with the person is a candidate in one
// input alone. It holds exactly max(K, 1) people, and the threshold lies so far
// above that count that it shows with a chance of at most delta/MaxCells. So
// with a chance of at least 1-delta no such cell shows.
//
// With Gaussian noise, the person moves accumulator i by a length of at most
// s_i/sqrt(MaxCells). Each deviation is that length over the root of the
// accumulator's share, times the deviation that a length of 1 needs, so all the
// accumulators of all the cells are one Gaussian mechanism. It takes half of
// delta, and the threshold the other half.
//
// In a running total a cell is a group, and its stream takes the place of one
// draw; stream.go has those arguments. A group that reaches max(K, 1) only with
// the person does so at each step until another comes, so each step's threshold
// has delta/(MaxCells*Steps). Showing in those steps is correlated with the group's
// later rows. But its stream would have passed no more often without the person,
// whose count is lower, so leaving that event out of both inputs costs only its chance.
//
// A person who is removed leaves the cells as if they had never been in them.
//
// With K = 0 and declared groups every cell is always a candidate, so there is
// no threshold, and with Laplace noise delta is 0.
//
// # Where each step is
//
//   - params.go checks the parameters and divides epsilon into shares.
//   - plan.go and layout.go turn shares and sensitivities into noise scales,
//     and delta into the threshold.
//   - noise.go makes every draw.
//   - aggregate.go and checkpoint.go give each cell of a window its noise, once,
//     and apply the threshold.
//   - totals.go, totals_checkpoint.go and stream.go do so for running totals.
//   - estimate.go and selection.go work out values and intervals. They read only
//     noised totals and parameters, so privacy does not rest on them.
package mechanism

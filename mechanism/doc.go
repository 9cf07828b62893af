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
// All of this leaves out that the sampler cuts a draw off at 128 times its scale.
// That costs each draw a delta of about exp(epsilon-128).
//
// # Why learning a bound costs no more than its share
//
// In a plan that waits, increments are not in the measure's own terms but in units,
// and window.Waiting holds each person to a length of Layout.Unit in each part of
// each track. The noise is a fixed number of units. So a bound only decides how a
// person's events become units, and what a reader takes a unit to mean.
//
// The scope is then a series of Laplace or Gaussian releases: surveys, and windows.
// What a person adds to each may depend on their own events, and through the bounds
// on all that was released before, but on nothing else. Over the whole series they
// move each part by a length of at most one unit, and each question's histogram by 1,
// or else its early ones by 1 and its last by 1, each at a part of its share. That is the
// cost of one mechanism with those sensitivities, although each person spends theirs
// at a pace of their own: for rho by Feldman and Zrnic's individual filter (2021), for
// Gaussian noise at (epsilon, delta) by that of Koskela and others (2023), and for
// Laplace noise because the privacy losses of every outcome simply add up. The
// shares of the parts and the questions add up to 1.
//
// Under rho, Gaussian noise of deviation 1/sqrt(2 rho) for a length of 1 takes no
// delta, so the threshold has it all. Laplace noise takes an epsilon of sqrt(2 rho).
//
// The threshold there reads the first track, which the parameters alone choose. A
// cell of exactly max(K, 1) people holds at most that many times what one person can
// add to a cell under that window's bound, which was fixed before the window's noise
// was drawn. The rest of the argument is as above.
//
// A bound that is learned badly therefore costs accuracy, and never privacy.
//
// # Where each step is
//
//   - params.go checks the parameters, and shares.go divides the budget.
//   - plan.go and layout.go turn shares and sensitivities into noise scales.
//     tracks.go does so for a plan that waits, and survey.go noises its surveys.
//   - origin.go says what retention costs the period that it looks back to.
//   - threshold.go turns delta into the threshold.
//   - noise.go makes every draw.
//   - aggregate.go and checkpoint.go give each cell of a window its noise, once,
//     and apply the threshold. groups.go finds a group's cell.
//   - totals.go, totals_checkpoint.go and stream.go do so for running totals.
//   - estimate.go, estimate_tracks.go and selection.go work out values and intervals,
//     and learn.go chooses bounds, with values.go, findings.go, tail.go and crowd.go.
//     They read only what has been noised, and parameters, so privacy does not rest on them.
package mechanism

// Package budget keeps a dataset's privacy accounts: what each scope costs,
// what has been spent and reserved, and the breaker.
//
// Costs are integers, and add up: in (epsilon, delta) under basic accounting, and
// in (rho, delta) under zero-concentrated DP. A cost rounds up, a limit rounds
// down, and nothing is ever refunded. A period is named by its start in Unix
// seconds. The package does no I/O and reads no clock.
//
// # Why the budget cannot be overspent
//
//  1. [Ledger.Spend] is the only code that changes what has been spent, and it
//     only adds.
//  2. It first checks all of its charges together, against the lifetime and
//     against each period that they touch. Then it makes all of them, or none.
//  3. Sums saturate, so no charge can wrap round into a refund.
//
// Reservations and the breaker can only refuse more. Neither lets through a
// charge that the limit would stop.
//
// # Why rho keeps a promise in (epsilon, delta)
//
//  1. A scope is rho-zCDP, apart from a chance of delta that its threshold shows a
//     group that only one person brought up to k.
//  2. Rho adds up, and so do those deltas. That holds even if each scope's cost is
//     chosen after seeing earlier results, so long as the sums stay within limits
//     fixed beforehand (Whitehouse, Ramdas, Rogers and Wu, 2023).
//  3. For every alpha > 1, rho-zCDP implies (epsilon, d)-DP with
//     epsilon = alpha rho + ln(1 - 1/alpha) + (ln(1/d) - ln alpha) / (alpha - 1)
//     (Canonne, Kamath and Steinke, 2020). [Rho.Epsilon] takes the best alpha, and
//     rounds up past any floating-point error.
//  4. [Limit.Room] is the most rho that converts to the budget's epsilon with d at
//     half of its delta. The thresholds get the other half.
//
// The limit is the promise. [Limit.Loss] converts what has been spent so far, which
// is a promise too if spending was to stop there whatever the results showed.
//
// # A ledger that has moved to zCDP
//
// Each period is kept in one accounting, so one of the two arguments covers it. A
// charge that was priced in the other is converted first, by [Ledger.InPeriod].
//
// The lifetime holds both. Its epsilon was spent before the move, or by scopes whose
// price was fixed by then. Its rho must convert to no more than the epsilon that
// is left, and the two parts add up by basic composition.
//
// # Storing it
//
// A [Ledger] lives in memory. The caller must store a charge before anyone can
// read what it paid for, or a crash would be a refund.
package budget

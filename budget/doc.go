// Package budget keeps a dataset's privacy accounts: what each scope costs,
// what has been spent and reserved, and the breaker.
//
// Costs are integers and add up by basic composition. A cost rounds up, a limit
// rounds down, and nothing is ever refunded. A period is named by its start in
// Unix seconds. The package does no I/O and reads no clock.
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
// A [Ledger] lives in memory. The caller must store a charge before anyone can
// read what it paid for, or a crash would be a refund.
package budget

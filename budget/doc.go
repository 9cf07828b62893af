// Package budget keeps a dataset's privacy accounts: what each scope costs,
// what has been spent and reserved, and the breaker.
//
// Costs are integers and add up by basic composition. A cost rounds up, a limit
// rounds down, and nothing is ever refunded. A period is named by its start in
// Unix seconds. The package does no I/O and reads no clock.
package budget

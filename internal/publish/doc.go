// Package publish holds no code. Its subpackages are the last step of the pipeline,
// which takes stored releases to those who read them:
//
//   - results answers a reader's query, with fresh serving noise. It filters, sums and compares.
//   - paged cuts a large release into indexed pages, so that a reader can take a few of its cells.
//   - rows writes rows as JSON Lines, CSV and tables.
//   - deliver feeds each sink, at its own pace.
//
// They read releases alone, which are differentially private already, and can
// reach no event, allowance or accumulator. So nothing here can spend budget, and
// a mistake here can give a wrong number but never a true total.
package publish

// Package engine joins the parts, and makes the one commit in which a window is
// paid for and released.
//
//	bound       a metric's allowances: events in, increments out
//	wal         the events that have changed metrics since their checkpoints
//	accumulate  a metric's open windows: increments in, a release out
//	learn       when a metric surveys its people, and the bounds that it has learned
//	catalog     definitions, versions and their states
//	account     reservations, charges, shares and the breaker
//	loads       which days have had their files, where windows wait for those
//	report      what readers are told of those
//
// A live metric (live.go) is one version, a bound.Table in each lane, and one accumulate.Windows.
// A run, a query and a backfill (run.go) join the same two over a fixed range. In a
// cluster, many workers' tables (package sharded) feed one releaser's windows.
//
// # The path of one event
//
//  1. A source reads it through the dataset's router, in package ingest. What is left
//     is a person's token, a time, and each metric's group and values.
//  2. [Dataset.Accept] or [Dataset.Add] (accept.go) gives its batch a place in the next
//     commit. Outside the dataset's lock, count.go gives it to each live metric, in the
//     lane of its person.
//  3. bound.Table.Add looks up what that person has already added in this scope, and
//     lets through only what their allowance still has room for. This is the one
//     place where a person is bounded.
//  4. That increment is added to its cell, in accumulate.Windows.
//  5. The next commit (sync.go) appends the event to the dataset's log, and stores the
//     source's position at the same cut. Only then is a sender told that the event is safe.
//  6. Some time later (log.go) a commit checkpoints the metric: it stores the allowance
//     and the cell, which takes its noise just before. The log then needs the event no more.
//
// # The path of one release
//
//  1. The clock says that a window is due, and its sources have been read that far.
//     [Dataset.CloseDue] (close.go) starts a commit.
//  2. Under the dataset's lock, the window's scope is paid for if it has not been,
//     the window is marked closed, and it is detached. No event can reach it now.
//  3. Outside that lock (commit.go), accumulate.Detached.Release draws any noise that
//     the window still lacks, and hides the small groups.
//     Events are taken meanwhile. Their increments are set aside (live.go) until the
//     commit has finished with the open windows, so none of them is in its cut.
//  4. One synced batch stores the release, the charge, the closed mark and a
//     checkpoint of the metric, and deletes the window's accumulators.
//  5. Only when store.Commit has synced that can anyone read the release. Readers and
//     sinks get the stored one, in package publish, and never reach this package's state.
//
// A crash before the batch is on disk leaves the window open and uncharged, and
// nobody has seen anything of it. A crash after it finds the window closed. So no
// two draws of one window are ever seen.
//
// # A metric whose events wait
//
// If a metric leaves a bound out, or its dataset counts in rho, steps 3 and 4 of an
// event's path are put off. bound.Table.Add only adds the event to the person's own
// totals. Then, between paying for a window and closing it (learn.go):
//
//  1. If a survey is due, the allowances count people into histograms. Those take
//     their noise outside the lock, and are stored with the bounds that follow from
//     them in a commit of their own, which also marks the survey as taken.
//  2. bound.Table.Settle scales each person's totals into what is left of their
//     allowance, and gives the increments to the window's cells.
//
// # A metric that looks back
//
// A sliding window and a retention also read earlier events. bound.Table keeps those in
// tables that outlive their scope, under a key that lasts until the last window
// that reads them has closed. metric.Metric.Charge charges every period that is read.
//
// # A dataset whose windows wait for their files
//
// Its metrics are live ones too, but its time passes only as an operator loads ranges
// (load.go). A window is due once its range has been loaded (awaited.go).
//
// # Invariants
//
//   - Nothing is read before it is paid for, and nothing is refunded.
//   - A charge pays for one table of allowances. Whatever destroys the table clears
//     the version's PaidUntil, so later windows pay again.
//   - Each metric's checkpoint with its logged events, and the source positions, are at
//     one cut. So after a restart no event is counted twice and no allowance is refilled.
//   - Whatever changes a metric, other than a logged event, sets its changed, so that the
//     same commit checkpoints it. Nothing is read from a state that only a replay could give back.
//   - No stored accumulator holds a true total. Allowances are exact, so they are
//     sealed under a key that is destroyed when their scope ends. Those of one hour share a key.
//     The log is exact too, so it is retired with a metric's last scope of each hour, and by
//     any change that destroys scopes. Whether a scope had events has no say in that.
//   - Only the clock or an operator's range closes a window, and what has closed stays closed.
//   - After a commit fails, memory may be ahead of the disk, so the engine takes and
//     publishes nothing more.
//
// # Locks
//
// Take them in this order. Where several datasets' are needed, go by their names.
// A load holds Dataset.loading before any of them, so that there is one at a time.
//
//  1. Dataset.reading: shared by whatever reads the archive, and held by retention.
//  2. Dataset.gate: shared by whatever adds events or closes windows. A load, the last
//     step of a backfill and an erasure's two commits hold it, to pause the dataset.
//  3. Dataset.committing: held from the start of a commit to its end. Noise is drawn
//     under this lock, so it delays only the next commit of the same dataset.
//  4. Engine.across: held by whoever takes every dataset's locks, as a registration must
//     to check names and an analyst's limits.
//  5. Dataset.bounding: shared while events are bounded, so no version changes under
//     them. A commit holds it while it makes its change and its cut, so a batch is wholly
//     before a cut or wholly after it. A batch takes a place in Dataset.bounders first.
//  6. Dataset.mu: the dataset's account, its versions and what the next commit must store.
//     It is never held while events are bounded, noise is drawn or a batch is synced.
//  7. A lane's, and then one metric's cellsMu. A lane's is never held with mu.
//
// The catalog, the archive, the scopes' keys and the store have locks of their own,
// and call nothing here. Datasets share only the store, which writes one batch at a
// time. Starting, recovering and reloading the policy commit all datasets together.
package engine

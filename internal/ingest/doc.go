// Package ingest is the one door that events come through. It turns records into
// batches that hold person tokens, times, and only what each metric may use of
// the masked fields.
//
// A [Source] cuts its input into records. A [Router] says what the metrics and
// the exports need of them, and a [Worker] does that to each record: it parses
// it, masks it, finds its person and its time, and offers it to each metric. The
// [Batch] that results goes through the stages of a [Pipeline].
//
// Its invariants:
//
//   - Fields are masked before any formula, export or archive sees them, and a
//     person's id is replaced by a keyed token.
//   - What becomes of an event depends on that event, its file's header, the
//     configuration and the clock, and never on another event.
//   - Events keep the order of their input.
//   - Nothing here is bounded or noised yet, so a batch and its counts are exact
//     and are for the engine and the operator alone.
package ingest

package ingest

import "context"

// A Source is somewhere that events come from. There are four: [Files], the
// [Body] of a request, the [Blocks] of an archived period, and a topic, which
// is in the package kafka.
//
// Every source promises three things, and privacy rests on each:
//
//   - Order. Each stage is given one batch at a time, in the order of the input
//     (for a topic, of each partition). A person's allowance is spent first come,
//     first served, so the order must not follow from what the events hold.
//
//   - Each event stands alone. A source only cuts its input into records, and
//     leaves the rest to a [Worker]. It never samples, deduplicates or guesses
//     across records. One that cannot be read is a drop in its batch, and takes
//     no other with it. If the input as a whole cannot be read, Feed fails.
//
//   - A position covers exactly what has been fed. A source that resumes after a
//     restart sets [Batch.Position] to the place just past that batch. It never
//     stores a position itself, or acknowledges one upstream: whoever takes the
//     batch commits the position with the batch's effects. Stored sooner, a crash
//     would lose events; stored later, it would count them twice.
type Source interface {
	// Feed routes the input, and gives each batch to the pipeline's stages. It
	// returns when the input ends, a read fails or ctx ends, and by then no stage
	// is running. After an error the stages may have had only part of the input,
	// so nothing may be released as if they had had it all.
	Feed(ctx context.Context, to Pipeline) error
}

// A LiveSource has no end, and keeps its events until they are read. Its Feed
// outlasts any trouble with the input, and returns only when ctx ends.
type LiveSource interface {
	Source
	// CatchUp notes how far the input reaches, and returns once Feed has taken all
	// of that through the last stage. A window that is due waits for it, so that
	// the clock decides what counts in the window, and not the speed of reading.
	CatchUp(ctx context.Context) error
}

// Pipeline is where a source's events go: through a router, and then through
// each stage in turn.
type Pipeline struct {
	// Router returns the router in force. A live source asks for each batch, since
	// metrics and the policy change while it runs. Any other source asks once.
	Router func() *Router
	// Stages take each batch, first to last. There is at least one.
	Stages []Stage
}

// A Stage takes batches one at a time, in the input's order, while other stages
// may be at work on other batches. The source uses a batch's memory again, so a
// stage must not keep it, unless the source says that it may.
type Stage func(*Batch)

// Into returns a pipeline whose router is always r.
func (r *Router) Into(stages ...Stage) Pipeline {
	return Pipeline{Router: func() *Router { return r }, Stages: stages}
}

// Take gives a batch to each stage in turn.
func (p Pipeline) Take(b *Batch) {
	for _, stage := range p.Stages {
		stage(b)
	}
}

var (
	_ Source = Files{}
	_ Source = Body{}
	_ Source = Blocks{}
)

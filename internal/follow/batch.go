package follow

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// batch is a source of messages that are at hand. The zero value has none.
type batch struct {
	topic    *stream.Topic
	messages []stream.Message
}

func (batch) Digest(context.Context) (string, error) { return "", nil }

func (b batch) Read(_ context.Context, _ string, emit func(*source.Chunk) error) (source.Summary, error) {
	if len(b.messages) == 0 {
		return source.Summary{}, nil
	}
	return source.Summary{}, b.topic.Emit(b.messages, emit)
}

// batchTask returns the task with every source empty. It keeps the other sources'
// mappings, so that a deleted vertex takes their edges along, but none is a mirror.
func (r *run) batchTask() *engine.Task {
	task := new(*r.task)
	task.Job = new(*task.Job)
	task.Job.Sources = slices.Clone(task.Job.Sources)
	for i := range task.Job.Sources {
		src := &task.Job.Sources[i]
		src.Mirror, src.Edges = job.MirrorNone, slices.Clone(src.Edges)
		for e := range src.Edges {
			src.Edges[e].Mirror = job.MirrorNone
		}
	}
	task.Sources = slices.Repeat([]source.Source{batch{}}, len(task.Sources))
	task.Remember, task.StateDir, task.RejectsFile = engine.MarkerOnly, "", ""
	task.Target = fence(task.Target, r.confirm)
	task.OnProgress, task.OnReject = nil, nil
	// The brokers' clients fetch ahead, and leave the collector much to do.
	task.MemoryBytes = cmp.Or(task.MemoryBytes, engine.DefaultMemory) / 2
	// A guard that stops at a bad batch would stop at it for ever.
	task.MaxRejects = cmp.Or(task.MaxRejects, new(int64(math.MaxInt64)))
	return task
}

// apply runs the engine on a batch, and adds to early the messages that wait.
func (r *run) apply(ctx context.Context, task *engine.Task, early *dangling) (*report.Report, error) {
	task.OnReject = func(reject report.Reject) {
		if reject.Dangling {
			early.note(reject)
		} else {
			r.rejects.add(reject)
		}
	}
	outcome, err := engine.Apply(ctx, task)
	if err != nil {
		r.totals.Guards = outcome.Guards
		return nil, err
	}
	r.log.Debug("applied a batch", "read", outcome.Read, "sent", outcome.Sent, "seconds", outcome.Seconds)
	return outcome, nil
}

// applyFresh writes what was just polled, and any backlog behind it.
func (r *run) applyFresh(ctx context.Context) (err error) {
	if !slices.ContainsFunc(r.feeds, func(f *feed) bool { return len(f.delivery.Messages) > 0 }) {
		return nil
	}
	blank := journal{scratch: newScratch()}
	early := &dangling{journal: blank}
	defer func() { err = errors.Join(err, early.err, blank.scratch.Close()) }()

	task, size, intakes := r.batchTask(), new(batchSize), make([]intake, len(r.feeds))
	task.OnProgress = r.progressOf(size)
	for i, f := range r.feeds {
		intakes[i] = intake{run: r, feed: f, size: size, log: blank}
		task.Sources[f.source] = &intakes[i]
	}
	outcome, err := r.apply(ctx, task, early)
	if err != nil {
		return err
	}
	r.totals.addFresh(outcome, early.count)
	r.bytes += int64(size.bytes)
	for i, f := range r.feeds {
		r.stale = r.stale || len(f.waiting) > 0
		if err := r.admit(f, &intakes[i].log, early); err != nil {
			return err
		}
	}
	return nil
}

// idleRetry is how often waiting messages are tried when nothing was written, as
// another process may have written their vertices.
const idleRetry = 3 * time.Second

// retryDue keeps retries to about a fifth of the time, however many messages wait.
func (r *run) retryDue(caughtUp bool) bool {
	if !slices.ContainsFunc(r.feeds, func(f *feed) bool { return len(f.waiting) > 0 }) {
		r.stale = false
		return false
	}
	rested := time.Since(r.retried)
	if r.stale {
		return rested > 4*r.retryCost || caughtUp && !r.Forever
	}
	return r.Forever && rested > idleRetry+10*r.retryCost
}

// applyWaiting tries the waiting messages again.
func (r *run) applyWaiting(ctx context.Context) (err error) {
	start, task := time.Now(), r.batchTask()
	early := &dangling{journal: journal{scratch: newScratch()}}
	defer func() { err = errors.Join(err, early.err, early.scratch.Close()) }()
	for _, f := range r.feeds {
		messages := make([]stream.Message, len(f.waiting))
		for i, w := range f.waiting {
			messages[i] = w.retry()
		}
		task.Sources[f.source] = batch{f.topic, messages}
	}
	outcome, err := r.apply(ctx, task, early)
	if err != nil {
		return err
	}
	r.totals.addWrites(outcome)
	for _, f := range r.feeds {
		f.release(func(w *waiter) bool {
			reason, waits := early.take(f.topic, &w.message)
			if waits {
				w.reason = reason
				r.totals.count(f.source, awaiting)
			}
			return !waits
		})
	}
	r.stale, r.retried, r.retryCost = false, time.Now(), time.Since(start)
	return nil
}

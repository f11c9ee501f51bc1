package follow

import (
	"cmp"
	"context"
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
	task.OnProgress, task.OnReject = nil, nil
	// A guard that stops at a bad batch would stop at it for ever.
	task.MaxRejects = cmp.Or(task.MaxRejects, new(int64(math.MaxInt64)))
	return task
}

// dangling holds the rejects of one batch that only wait for a vertex.
type dangling map[place][]report.Reject

// place is where a message is. A Pulsar entry may hold several.
type place struct {
	partition string
	offset    int64
}

func (d dangling) count() (n int64) {
	for _, rejects := range d {
		n += int64(len(rejects))
	}
	return n
}

// take returns and forgets the reject of a message, if there is one.
func (d dangling) take(topic *stream.Topic, m *stream.Message) (report.Reject, bool) {
	if len(d) == 0 {
		return report.Reject{}, false
	}
	at := place{topic.Place(m), m.At.Offset}
	i := slices.IndexFunc(d[at], func(reject report.Reject) bool { return reject.Text == string(m.Text()) })
	if i < 0 {
		return report.Reject{}, false
	}
	reject := d[at][i]
	if d[at] = slices.Delete(d[at], i, i+1); len(d[at]) == 0 {
		delete(d, at)
	}
	return reject, true
}

// apply runs the engine on the given messages of each feed.
func (r *run) apply(ctx context.Context, messagesOf func(*feed) []stream.Message) (*report.Report, dangling, error) {
	task := r.batchTask()
	if r.known != nil {
		task.Target = r.known
	}
	for _, f := range r.feeds {
		task.Sources[f.source] = batch{f.topic, messagesOf(f)}
	}
	var final []report.Reject
	early := dangling{}
	task.OnReject = func(reject report.Reject) {
		if at := (place{reject.Source, reject.Line}); reject.Dangling {
			early[at] = append(early[at], reject)
		} else {
			final = append(final, reject)
		}
	}
	outcome, err := engine.Apply(ctx, task)
	if err != nil {
		r.totals.Guards = outcome.Guards
		return nil, nil, err
	}
	for _, reject := range final {
		r.rejects.add(reject)
	}
	r.log.Debug("applied a batch", "read", outcome.Read, "sent", outcome.Sent, "seconds", outcome.Seconds)
	return outcome, early, nil
}

// applyFresh writes what was just polled.
func (r *run) applyFresh(ctx context.Context) error {
	if !slices.ContainsFunc(r.feeds, func(f *feed) bool { return len(f.delivery.Messages) > 0 }) {
		return nil
	}
	outcome, early, err := r.apply(ctx, func(f *feed) []stream.Message { return f.delivery.Messages })
	if err != nil {
		return err
	}
	r.totals.addFresh(outcome, early.count())
	for _, f := range r.feeds {
		r.stale = r.stale || len(f.waiting) > 0
		if err := r.admit(f, early); err != nil {
			return err
		}
		for i := range f.delivery.Messages {
			m := &f.delivery.Messages[i]
			f.next[m.Partition] = m.Next
			if r.bytes += int64(m.Size()); m.Time.After(r.newest) {
				r.newest = m.Time
			}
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
func (r *run) applyWaiting(ctx context.Context) error {
	start := time.Now()
	outcome, early, err := r.apply(ctx, func(f *feed) []stream.Message {
		messages := make([]stream.Message, len(f.waiting))
		for i, w := range f.waiting {
			messages[i] = w.retry()
		}
		return messages
	})
	if err != nil {
		return err
	}
	r.totals.addWrites(outcome)
	for _, f := range r.feeds {
		f.release(func(w *waiter) bool {
			reject, waits := early.take(f.topic, &w.message)
			if waits {
				w.reason = reject.Reason
				r.totals.count(f.source, awaiting)
			}
			return !waits
		})
	}
	r.stale, r.retried, r.retryCost = false, time.Now(), time.Since(start)
	return nil
}

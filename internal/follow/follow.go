// Package follow takes the messages of a job's topics to the graph, in batches
// through the engine: small ones as messages come, and large ones for a backlog.
//
// A position is committed only after the graph has the batch, and never past a
// message that still waits for a vertex. So the broker holds all that a restart
// needs, and there is no state to share or to lose.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Options tune a run. The zero value drains the topics and ends.
type Options struct {
	// Forever keeps going until the context ends.
	Forever bool
	// OnStatus is called after each round of polling. The status is valid only
	// during the call.
	OnStatus func(Status)
	// MaxWaiting is how many of a topic's messages may wait in memory for a vertex.
	MaxWaiting int
}

// Status is how a run stands.
type Status struct {
	// Report has the totals so far.
	Report *report.Report
	// Waiting is how many messages wait for a vertex.
	Waiting int
	// Newest is the time of the newest message that has been read.
	Newest time.Time
}

// Apply is engine.Apply for a job that may have topics. Its other sources are
// loaded once, before them.
func Apply(ctx context.Context, task *engine.Task, opts Options) (*report.Report, error) {
	r := &run{task: task, Options: opts, log: cmp.Or(task.Logger, slog.New(slog.DiscardHandler)), totals: newTotals(task.Job)}
	for i, src := range task.Sources {
		if topic, ok := src.(*stream.Topic); ok {
			r.feeds = append(r.feeds, &feed{topic: topic, source: i, limit: cmp.Or(opts.MaxWaiting, maxWaiting)})
		}
	}
	switch {
	case len(r.feeds) == 0 && opts.Forever:
		return &r.totals.Report, model.Refusef("--follow needs a source whose url is a topic, kafka:// or pulsar://; to follow files or a query, run apply on a timer")
	case len(r.feeds) == 0:
		return engine.Apply(ctx, task)
	}

	start := time.Now()
	r.rejects = newRejects(task, r.totals)
	err := r.start(ctx)
	if err == nil {
		err = r.consume(ctx)
	}
	err = cmp.Or(err, r.end(err == nil))
	r.totals.Seconds = time.Since(start).Seconds()
	return &r.totals.Report, err
}

type run struct {
	Options
	task *engine.Task
	log  *slog.Logger

	feeds   []*feed
	mapper  *mapping.Mapper
	totals  *totals
	rejects *rejects
	// newest and bytes describe the messages read so far.
	newest time.Time
	bytes  int64
	// drops counts the failures that the run has outlasted.
	drops int

	// stale is true if a batch was written since some waiting message was tried.
	stale bool
	// retried is when they were last tried, and retryCost how long that took.
	retried   time.Time
	retryCost time.Duration
}

func (r *run) consume(ctx context.Context) error {
	for {
		r.pace()
		if err := r.eachFeed(ctx, r.poll); err != nil {
			return err
		}
		err := r.applyFresh(ctx)
		caughtUp := !slices.ContainsFunc(r.feeds, r.behind)
		if err == nil && r.retryDue(caughtUp) {
			err = r.applyWaiting(ctx)
		}
		if errors.Is(err, errCutOff) && r.outlasts(ctx, err, r.feeds...) {
			continue
		}
		if err != nil {
			return err
		}
		if caughtUp && !r.stale {
			r.expire()
		}
		// A reject is on disk before the broker may forget its message.
		if err := r.rejects.flush(); err != nil {
			return err
		}
		if err := r.eachFeed(ctx, r.commit); err != nil {
			return err
		}
		rereads := caughtUp && !r.stale && r.reread()
		r.publish()
		if caughtUp && !rereads && !r.Forever {
			return nil
		}
	}
}

// behind reports whether a feed has a backlog that the run is to read.
func (r *run) behind(f *feed) bool { return !f.delivery.Drained || r.Forever && f.delivery.Full() }

// verticesDue reports whether the deferred feeds still have to wait.
func (r *run) verticesDue() bool {
	return slices.ContainsFunc(r.feeds, func(f *feed) bool { return !f.deferred && !f.delivery.Drained })
}

// glance is how long a drained topic is polled while another has a backlog.
const glance = 5 * time.Millisecond

// pace decides which feeds the next round polls, and for how long.
func (r *run) pace() {
	verticesDue := r.verticesDue()
	backlog := slices.ContainsFunc(r.feeds, func(f *feed) bool { return f.delivery.Full() })
	for _, f := range r.feeds {
		f.deferred, f.patience = f.deferred && verticesDue, stream.PollTime
		if backlog && f.delivery.Drained && !f.delivery.Full() {
			f.patience = glance
		}
	}
}

// rejoinPause is the time between tries to reach a broker that has failed.
const rejoinPause = 2 * time.Second

// eachFeed talks to all the brokers at once.
func (r *run) eachFeed(ctx context.Context, talk func(context.Context, *feed) error) error {
	var talking sync.WaitGroup
	failures := make([]error, len(r.feeds))
	for i, f := range r.feeds {
		talking.Go(func() { failures[i] = talk(ctx, f) })
	}
	talking.Wait()
	for i, f := range r.feeds {
		if failures[i] == nil {
			continue
		}
		if err := f.topic.Explain(ctx, failures[i]); !r.outlasts(ctx, err, f) {
			return err
		}
	}
	return nil
}

// maxDrops is how often a run that is to end joins again after stream.ErrDropped.
const maxDrops = 5

// outlasts reports whether the run goes on after a broker's failure, as one that goes
// on forever does. The feeds then start again from their last commits.
func (r *run) outlasts(ctx context.Context, err error, feeds ...*feed) bool {
	routine := errors.Is(err, stream.ErrDropped) && r.drops < maxDrops
	if !r.Forever && !routine || ctx.Err() != nil || errors.Is(err, model.ErrRefused) {
		return false
	}
	r.drops++
	r.log.Warn("connecting again", "error", err)
	for _, f := range feeds {
		f.leave()
	}
	_ = target.Pause(ctx, rejoinPause) // The next poll reports an interrupt.
	return true
}

func (r *run) poll(ctx context.Context, f *feed) (err error) {
	if f.consumer == nil {
		if err := f.join(ctx); err != nil {
			return err
		}
	}
	if f.deferred {
		f.heard = time.Now()
		return nil
	}
	wasQueued := f.delivery.Queued
	if f.delivery, err = f.consumer.Poll(ctx, f.patience); err != nil {
		return err
	}
	if f.delivery.Queued && !wasQueued {
		r.log.Info("waiting for another consumer of the group", "topic", f.topic.Name)
	}
	f.forget(f.delivery.Lost)
	f.missed += f.delivery.Missed
	if len(f.delivery.Messages) > 0 || f.delivery.Drained || f.delivery.Queued {
		f.heard = time.Now()
	} else if time.Since(f.heard) > stream.StallTimeout {
		return stream.ErrStalled
	}
	return nil
}

const commitTimeout = 15 * time.Second

// commit goes through even when the run is interrupted, since the graph has the batch.
func (r *run) commit(ctx context.Context, f *feed) error {
	if f.consumer == nil || f.failure != nil {
		return f.failure
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	err := f.commit(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the broker did not answer in %v", commitTimeout)
	}
	if err != nil {
		return fmt.Errorf("the graph has the last batch, but its position is not saved, so it will be read again: %w", err)
	}
	return nil
}

func (r *run) publish() {
	status := Status{Report: &r.totals.Report, Newest: r.newest}
	for _, f := range r.feeds {
		status.Waiting += len(f.waiting)
		if f.missed > 0 {
			warning := fmt.Sprintf("%s: the broker deleted up to %d messages before they were read: let the topic keep them longer", f.topic.Name, f.missed)
			r.log.Warn(warning)
			r.totals.Warnings, f.missed = append(r.totals.Warnings, warning), 0
		}
	}
	if r.OnStatus != nil {
		r.OnStatus(status)
	}
	if r.task.OnProgress != nil {
		r.task.OnProgress(report.Progress{Stage: report.Reading, Done: r.bytes, Records: r.totals.Read})
	}
}

// end reports as rejects the messages that still wait when all are drained. The
// next run reads them again.
func (r *run) end(drained bool) error {
	for _, f := range r.feeds {
		r.giveUp(f, func(*waiter) bool { return drained }, "")
		f.leave()
	}
	r.totals.accept(r.task.Job)
	return r.rejects.flush()
}

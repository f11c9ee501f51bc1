package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// beginRun puts a new token in the graph, unless another run has since this one
// read it.
func (r *run) beginRun(ctx context.Context) error {
	m := &r.marks
	m.own.Token = marker.Token{Run: rand.Text()}
	m.own.Running, m.own.Until, m.own.Suspect, m.own.Labels = true, m.until, m.own.Suspect || m.broken, m.claims
	if err := m.store.SwapJob(ctx, m.own); err != nil {
		return err
	}
	return m.store.PutToken(ctx, m.own.Token)
}

// advanceToken proves, to a later run that finds the new token, that no partition
// has lost what was written before it.
func (r *run) advanceToken(ctx context.Context) error {
	m := &r.marks
	if err := m.store.Expect(ctx, m.own); err != nil {
		return err
	}
	// Each try has a token of its own. Otherwise one that landed late would vouch
	// for a partition that has lost writes in the meantime.
	_, err := r.retry.Do(ctx, func() error {
		m.own.Checkpoint++
		return m.store.On(r.Target).PutToken(ctx, m.own.Token)
	})
	return err
}

// endRun closes the marker, even if the run was cancelled.
func (r *run) endRun(ctx context.Context, failed, unanswered bool) error {
	m := &r.marks
	if failed {
		// The target may be why the run failed, so this does not wait long.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), min(write.Grace, cmp.Or(r.Patience, target.DefaultPatience)))
		defer cancel()
	}
	if unanswered {
		m.own.Until = max(m.own.Until, r.lateUntil())
	}
	m.own.Running, m.own.Suspect = false, m.own.Suspect || failed || unanswered
	err := r.advanceToken(ctx)
	if err == nil {
		err = m.store.SwapJob(ctx, m.own)
	}
	if errors.Is(err, marker.ErrOverlap) {
		return errors.Join(err, r.spoilToken(ctx))
	}
	return err
}

// spoilToken voids the state of both this run and the one that it overlapped.
func (r *run) spoilToken(ctx context.Context) error {
	m := &r.marks
	jobs, err := m.store.Jobs(ctx)
	if err != nil {
		return err
	}
	if current := jobs[r.Job.Name]; current != nil {
		current.Run, current.Suspect = rand.Text(), true
		current.Until = max(current.Until, m.own.Until)
		r.addStrays(current.Labels)
		return m.store.PutJob(ctx, current)
	}
	return nil
}

package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/write"
)

// commit writes the plan, and records it in the marker and the ledger. The
// marker always moves first, so that the ledger is never ahead of the graph.
func (r *run) commit(ctx context.Context, plan *write.Plan, delta *ledger.Delta) error {
	if err := r.prepare(ctx); err != nil {
		return r.revokeOnly(ctx, plan, err)
	}
	m := &r.marks
	r.updateClaims()
	if !r.keepsState() {
		return r.sendUnrecorded(ctx, plan, write.DeleteVertices)
	}
	outcome, err := r.ledger.Push(delta)
	if err != nil {
		return r.revokeOnly(ctx, plan, err)
	}
	r.noteKnowledge()
	if plan.Size(write.Revoke, write.DeleteVertices) == 0 && !m.broken && m.own.Run != "" && len(m.rekeyed) == 0 && reflect.DeepEqual(m.claims, m.own.Labels) {
		return r.complete()
	}

	r.keepStrays()
	r.keepWithheld(m.claims)
	if err := r.beginRun(ctx); err != nil {
		return err
	}
	r.ledger.Running, r.ledger.Unfinished, r.ledger.Last = true, true, nil
	if err := r.saveLedger(); err != nil {
		return r.revokeOnly(ctx, plan, errors.Join(err, r.endRun(ctx, false, false)))
	}
	result, err := r.send(ctx, plan, write.DeleteVertices, func(ctx context.Context, progress ledger.Outcome) error {
		if err := r.advanceToken(ctx); err != nil {
			return err
		}
		*outcome = progress
		return r.saveLedger()
	})
	if err == nil {
		r.finishRekey()
		r.settleStrays()
		r.settleWithheld()
	}
	if endErr := r.endRun(ctx, err != nil, result.Unanswered); endErr != nil {
		return cmp.Or(err, endErr)
	}

	*outcome, r.ledger.Running = result.Outcome, false
	if result.Unanswered {
		outcome.Until = m.own.Until
		r.ledger.Until = max(r.ledger.Until, outcome.Until)
	}
	if err != nil {
		return errors.Join(err, r.saveLedger())
	}
	if r.totals, err = r.book.Totals(nil); err != nil {
		return err
	}
	return r.complete()
}

// revokeOnly writes the revocations of a run that stop keeps from doing more. The
// marker moves on and the ledger does not, so the next run reads the graph.
func (r *run) revokeOnly(ctx context.Context, plan *write.Plan, stop error) error {
	m := &r.marks
	r.reportOnlyRevocations()
	if plan.Size(write.Revoke, write.Revoke) == 0 || ctx.Err() != nil {
		return stop
	}
	m.claims = m.own.Labels
	r.keepWithheld(m.claims)
	if m.own.Run == "" {
		m.store = nil
	}
	if err := r.sendUnrecorded(ctx, plan, write.Revoke); err != nil {
		// This is no mere refusal, which would say that the revocations are done.
		return fmt.Errorf("%s\nand access could not be revoked: %w", stop.Error(), err)
	}
	return stop
}

// sendUnrecorded sends a plan that the ledger will not hear of.
func (r *run) sendUnrecorded(ctx context.Context, plan *write.Plan, last write.Step) error {
	m := &r.marks
	idle := plan.Size(write.Revoke, last) == 0 && reflect.DeepEqual(m.claims, m.own.Labels)
	exclusive := m.store != nil && r.Remember == Ledger
	var err error
	switch {
	case m.store == nil || idle:
	case exclusive:
		err = r.beginRun(ctx)
	default:
		// Other processes share the job. A new token only voids any ledger of it.
		m.own.Run, m.own.Labels = rand.Text(), m.claims
		err = m.store.PutJob(ctx, m.own)
	}
	if err != nil {
		return err
	}
	result, err := r.send(ctx, plan, last, func(context.Context, ledger.Outcome) error { return nil })
	if exclusive && !idle {
		err = cmp.Or(err, r.endRun(ctx, err != nil, result.Unanswered))
	}
	return err
}

func (r *run) send(ctx context.Context, plan *write.Plan, last write.Step, checkpoint func(context.Context, ledger.Outcome) error) (write.Result, error) {
	if !r.traits.Sorts {
		// From here on the sorts only shrink, and the target may want their memory.
		r.pool.Lend(math.MaxInt64 / 2)
	}
	var mu sync.Mutex
	total := plan.Size(write.Revoke, last)
	result, err := plan.Send(ctx, write.Config{
		Target: r.Target, Space: r.program.Space, Retry: r.retry, Rate: r.Rate, Last: last, Checkpoint: checkpoint,
		Progress: func(sent int64) { r.progress(report.Writing, sent, total) },
		Refused: func(label int, isNew bool, at account.Position, fault account.Fault, reason string) {
			if reason != "" {
				r.book.Reject(at, fault, reason)
			}
			mu.Lock()
			defer mu.Unlock()
			r.reportRefused(r.program.Labels[label], isNew)
		},
	})
	r.report.Sent = result.Sent
	return result, err
}

func (r *run) saveLedger() error {
	r.ledger.Run, r.ledger.Checkpoint = r.marks.own.Run, r.marks.own.Checkpoint
	return r.ledger.Save()
}

// updateClaims adds what only the finished read can tell.
func (r *run) updateClaims() {
	for i, l := range r.program.Labels {
		if len(l.Rules) > 0 {
			r.noteInherited(l)
		}
		// A run with no keys has not shown that its ids suit the rows that are there.
		if l.Written && r.firstRun(l) && !r.standing[i].Empty && r.outcome.Labels[i].Named == 0 {
			r.marks.claims[l.Name].Recipes = nil
		}
	}
	r.settleStrays()
	r.settleWithheld()
	for _, rule := range r.program.Rules {
		// A hold keeps the rows of a file that is gone, so it keeps the count too.
		if rule.Mirror != mapping.NoMirror && r.topLabel(rule) == rule.Label && r.standing[rule.Label.Index].Hold == reconcile.NoHold {
			r.marks.claims[rule.Label.Name].Files = len(r.inputs[rule.Source].files)
		}
	}
}

func (r *run) finishRekey() {
	m := &r.marks
	for _, l := range r.program.Labels {
		if m.rekeyed[l.Name] && r.outcome.Labels[l.Index].Held == 0 {
			m.own.Labels[l.Name].Rekeying = false
		}
	}
}

// noteKnowledge records what the ledger knows of each label once it has the delta.
func (r *run) noteKnowledge() {
	for i, l := range r.program.Labels {
		if known, s := r.ledger.Labels[l.Name], &r.standing[i]; l.Written {
			known.Complete = (known.Complete || s.Empty || s.Sweep) && !r.shared(l)
			known.Unchecked = r.outcome.Labels[i].Halves > 0
		}
	}
}

// complete saves the ledger of a run that wrote all it had to.
func (r *run) complete() error {
	l := r.ledger
	for _, label := range r.program.Labels {
		if label.Written {
			l.Labels[label.Name].Unchecked = false
		}
	}
	l.Unfinished = false
	if l.Until < r.started.Unix() {
		l.Until = 0
	}
	cursors := map[string]string{}
	for i := range r.inputs {
		// An edge that waits for its vertex must be read again.
		cursor := r.inputs[i].Cursor
		if r.totals[i].Waiting > 0 || cursor == "" {
			cursor = l.Cursors[r.cursorKey(i)]
		}
		if cursor != "" {
			cursors[r.cursorKey(i)] = cursor
		}
	}
	l.Cursors, l.Last = cursors, r.lastRun()
	if err := r.saveLedger(); err != nil {
		return err
	}
	merged, err := l.Compact(r.started.Unix())
	if merged {
		err = l.Save()
	}
	if err != nil {
		r.warn("the state could not be tidied, which costs only time: " + err.Error())
	}
	return nil
}

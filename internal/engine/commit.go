package engine

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/reconcile"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// commit writes the plan, and records it in the marker and the ledger. The
// marker always moves first, so that the ledger is never ahead of the graph.
func (r *run) commit(ctx context.Context, plan *write.Plan, delta *ledger.Delta) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	m := &r.marks
	r.updateClaims()
	if !r.keepsState() {
		return r.sendUnrecorded(ctx, plan, write.DeleteVertices)
	}
	outcome, err := r.ledger.Push(delta)
	if err != nil {
		return err
	}
	r.noteKnowledge()
	if plan.Size(write.Revoke, write.DeleteVertices) == 0 && !m.broken && m.own.Run != "" && len(m.rekeyed) == 0 && reflect.DeepEqual(m.claims, m.own.Labels) {
		return r.complete()
	}

	if err := r.beginRun(ctx); err != nil {
		return err
	}
	r.ledger.Running, r.ledger.Unfinished, r.ledger.Last = true, true, nil
	if err := r.saveLedger(); err != nil {
		return errors.Join(err, r.endRun(ctx, false, false))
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

// revokeOnly writes the revocations of a run that a guard has stopped. The marker
// moves on and the ledger does not, so the next run reads the graph.
func (r *run) revokeOnly(ctx context.Context, plan *write.Plan) error {
	m := &r.marks
	r.reportOnlyRevocations()
	if plan.Size(write.Revoke, write.Revoke) == 0 {
		return nil
	}
	if m.claims = m.own.Labels; m.own.Run == "" {
		m.store = nil
	}
	return r.sendUnrecorded(ctx, plan, write.Revoke)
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
	// From here on the sorts only shrink, and the target may want their memory.
	r.pool.Lend(math.MaxInt64 / 2)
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
	m.own.Checkpoint++
	return m.store.PutToken(ctx, m.own.Token)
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
		return m.store.PutJob(ctx, current)
	}
	return nil
}

func (r *run) saveLedger() error {
	r.ledger.Run, r.ledger.Checkpoint = r.marks.own.Run, r.marks.own.Checkpoint
	return r.ledger.Save()
}

// updateClaims adds what only the finished read can tell.
func (r *run) updateClaims() {
	for i, l := range r.program.Labels {
		if strays := r.outcome.Labels[i].Strays; len(strays) > 0 && r.Remember == Ledger {
			slices.SortFunc(strays, func(a, b model.ID) int { return bytes.Compare(a, b) })
			r.marks.claims[l.Name].Strays = strays[:min(len(strays), reconcile.MaxStrays)]
		}
	}
	for _, rule := range r.program.Rules {
		// A hold keeps the rows of a file that is gone, so it keeps the count too.
		if rule.Mirror != mapping.NoMirror && r.topLabel(rule) == rule.Label && r.standing[rule.Label.Index].Hold == reconcile.NoHold {
			r.marks.claims[rule.Label.Name].Files = len(r.inputs[rule.Source].files)
		}
	}
}

func (r *run) finishRekey() {
	m := &r.marks
	m.own.Labels = maps.Clone(m.claims)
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
	if l.Unfinished = false; l.Until < r.started.Unix() {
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
	if merged, err := l.Compact(r.started.Unix()); !merged || err != nil {
		return err
	}
	return l.Save()
}

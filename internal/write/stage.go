package write

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/extsort"
)

// stagePhase gives a phase to the stager, and flushes whenever that holds enough.
func (s *sender) stagePhase(ctx context.Context, phase phase) error {
	var drawn atomic.Int32
	for {
		if err := s.stageBuckets(ctx, phase, &drawn); err != nil || drawn.Load() >= extsort.Buckets {
			return err
		}
		if err := s.flush(ctx); err != nil {
			return err
		}
		if err := s.checkpointIfDue(ctx); err != nil {
			return err
		}
	}
}

// stageBuckets draws buckets until a flush is due. Staging is work for the
// processor, so each worker cuts its own batches and has them in its cache. There
// are more workers than cores, since a stager may send some batches at once.
func (s *sender) stageBuckets(ctx context.Context, phase phase, drawn *atomic.Int32) error {
	group, ctx := errgroup.WithContext(ctx)
	for range min(s.plan.traits.Workers, 2*s.plan.pool.Cursors()) {
		group.Go(func() error {
			c := s.newBatcher(phase, func(b *batch) error { return s.sendBatch(ctx, b) })
			for !s.flushDue() {
				bucket := int(drawn.Add(1)) - 1
				if bucket >= extsort.Buckets {
					break
				}
				if err := phase.ops.EachIn(bucket, c.add); err != nil {
					return err
				}
			}
			return c.finish()
		})
	}
	return group.Wait()
}

func (s *sender) flushDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.plan.traits.FlushRows > 0 && s.stagedRows >= s.plan.traits.FlushRows
}

func (s *sender) flush(ctx context.Context) error {
	if s.stagedRows == 0 {
		return nil
	}
	unanswered, err := s.Retry.Do(ctx, func() error { return s.stager.Flush(s.inFlight) })
	s.Unanswered = s.Unanswered || unanswered
	if unanswered {
		s.Outcome.Shaky.AddAll(s.staged)
	}
	if err != nil {
		return err
	}
	s.Outcome.Done.AddAll(s.staged)
	s.Sent += s.stagedRows
	s.staged, s.stagedRows = nil, 0
	return nil
}

package write

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
)

// Staged ops are flushed in lots of neighbouring partitions, and an edge goes by the later
// of its two. So the target gets each partition once, whole and in order, and a
// run that is killed keeps the lots that were finished.
const lotCount = 1 << (8 - lotShift)

// lot is the staged ops that count once some partitions are flushed.
type lot struct {
	ops  ledger.OpSet
	rows int64
}

func lotsOf(partitions int) []byte {
	lots := make([]byte, partitions)
	for partition := range lots {
		lots[partition] = byte(partition * lotCount / partitions)
	}
	return lots
}

// stagePhase gives a phase to the stager. Staging is work for the processor, so each
// worker cuts its own batches and has them in its cache. There are more workers than
// cores, since a stager may send some batches at once.
func (s *sender) stagePhase(ctx context.Context, phase phase) error {
	group, ctx := errgroup.WithContext(ctx)
	var drawn atomic.Int32
	for range min(s.plan.traits.Workers, 2*s.plan.pool.Cursors()) {
		group.Go(func() error {
			c := s.newBatcher(phase, func(b *batch) error { return s.sendBatch(ctx, b) })
			for n := drawn.Add(1); n <= extsort.Buckets; n = drawn.Add(1) {
				if err := phase.ops.EachIn(int(n-1), c.add); err != nil {
					return err
				}
			}
			return c.finish()
		})
	}
	return group.Wait()
}

// flush has the stager write all that it holds, with checkpoints on the way.
func (s *sender) flush(ctx context.Context) error {
	var rows int64
	for last := 0; s.stagedRows > 0; last++ {
		rows += s.staged[last].rows
		if most := s.plan.traits.FlushRows; rows < s.stagedRows && (most == 0 || rows < most) {
			continue
		}
		if err := s.flushLots(ctx, last); err != nil || s.stagedRows == 0 {
			return err
		}
		if err := cmp.Or(context.Cause(ctx), s.checkpointIfDue(ctx)); err != nil {
			return err
		}
		rows = 0
	}
	return nil
}

// flushLots flushes the lots up to and including last.
func (s *sender) flushLots(ctx context.Context, last int) error {
	partitions, _ := slices.BinarySearch(s.plan.lots, byte(last+1))
	unanswered, err := s.Retry.Do(ctx, func() error { return s.stager.Flush(s.inFlight, partitions) })
	s.Unanswered = s.Unanswered || unanswered
	for i := range s.staged {
		l := &s.staged[i]
		// Half of an edge of a later lot may have been in the request.
		if unanswered {
			s.Outcome.Shaky.AddAll(l.ops)
		}
		if err == nil && i <= last {
			s.Outcome.Done.AddAll(l.ops)
			s.Sent, s.stagedRows, *l = s.Sent+l.rows, s.stagedRows-l.rows, lot{}
		}
	}
	return err
}

package write

import (
	"context"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/ledger"
)

// checkpointShare keeps checkpoints to about this fraction of one worker's time.
const checkpointShare = 40

// record notes what became of a batch.
func (s *sender) record(b *batch, written, staged, unanswered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Unanswered = s.Unanswered || unanswered
	for i := range b.notes {
		n, done := &b.notes[i], &s.Outcome.Done
		if unanswered {
			s.Outcome.Shaky.Add(n.number)
		}
		if l := &s.staged[n.flags>>lotShift]; written && staged {
			done = &l.ops
			l.rows++
		}
		if written && n.flags&leadingFlag == 0 {
			done.Add(n.number)
		}
	}
	switch {
	case !written:
		return
	case staged:
		s.stagedRows += int64(len(b.notes))
	default:
		s.Sent += int64(len(b.notes))
	}
	s.Progress(s.Sent + s.stagedRows)
}

func (s *sender) checkpointIfDue(ctx context.Context) error {
	s.mu.Lock()
	start := time.Now()
	if s.checkpointing || s.Sent == 0 || start.Before(s.nextCheckpoint) {
		s.mu.Unlock()
		return nil
	}
	s.checkpointing = true
	outcome := ledger.Outcome{Done: slices.Clone(s.Outcome.Done), Shaky: slices.Clone(s.Outcome.Shaky)}
	s.mu.Unlock()

	err := s.Checkpoint(ctx, outcome)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpointing = false
	s.nextCheckpoint = time.Now().Add(min(checkpointShare*time.Since(start), 2*time.Second))
	return err
}

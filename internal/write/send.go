package write

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Config says where and how a plan is sent. Its functions may not be nil.
type Config struct {
	Target target.Target
	Space  model.Space
	Retry  target.Retry
	// Rate caps the rows sent each second, unless it is 0.
	Rate float64
	// Last is the last step to send.
	Last Step

	// Checkpoint is called now and then, never twice at once, with the ops that
	// are done. It may keep the outcome. An error ends the run.
	Checkpoint func(context.Context, ledger.Outcome) error
	// Refused is told of each op that the target will never take. The reason is
	// empty if the op only goes with its owner.
	Refused func(label int, isNew bool, at account.Position, fault account.Fault, reason string)
	// Progress is told how many rows have been sent.
	Progress func(sent int64)
}

// Result says how far a plan got.
type Result struct {
	// Outcome lacks its Until.
	Outcome ledger.Outcome
	// Unanswered is true if some request may still land.
	Unanswered bool
	Sent       int64
}

// Grace is how long requests in flight may take once a run is cancelled.
const Grace = 10 * time.Second

type sender struct {
	Config
	plan    *Plan
	stager  target.Stager
	limiter *rate.Limiter
	spare   chan *batch
	// inFlight outlives the run's context by Grace.
	inFlight context.Context

	mu sync.Mutex
	Result
	// staged holds the ops that count once the stager is flushed.
	staged     [lotCount]lot
	stagedRows int64
	refusals   int64
	dropped    bool
	// absent has the ids of the vertices that refusals have left unmade.
	absent         map[string]bool
	refusedRecords map[account.Position]bool
	checkpointing  bool
	nextCheckpoint time.Time
}

// Send writes the plan, and uses it up. The result holds even with an error.
func (p *Plan) Send(ctx context.Context, config Config) (Result, error) {
	inFlight, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(Grace, abandon) })()

	s := &sender{Config: config, plan: p, inFlight: inFlight, spare: make(chan *batch, p.traits.Workers+2)}
	s.absent, s.refusedRecords = map[string]bool{}, map[account.Position]bool{}
	if config.Rate == 0 {
		// A flush would send in a burst what the rate had spread out.
		s.stager, _ = config.Target.(target.Stager)
	} else {
		p.traits.BatchRows = min(p.traits.BatchRows, max(int(config.Rate/10), 1))
		s.limiter = rate.NewLimiter(rate.Limit(config.Rate), p.traits.BatchRows)
	}
	for _, phase := range p.phases {
		if phase.size == 0 || phase.step > config.Last {
			continue
		}
		if err := s.sendPhase(ctx, phase); err != nil {
			return s.Result, err
		}
		// With no children between them, vertices and edges can share one flush.
		if phase.step == PutVertices && p.traits.FlushRows == 0 && !p.mixed && p.Size(PutOwningEdges, PutChildren) == 0 && p.Size(PutEdges, PutEdges) > 0 {
			continue
		}
		if err := s.flush(ctx); err != nil {
			return s.Result, err
		}
	}
	if !s.dropped && config.Last == DeleteVertices {
		s.Outcome.All, s.Outcome.Done = true, nil
	}
	return s.Result, nil
}

func (s *sender) sendPhase(ctx context.Context, phase phase) error {
	if phase.grouped && s.stager != nil {
		return s.stagePhase(ctx, phase)
	}
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan *batch, 1)
	group.Go(func() error {
		defer close(batches)
		c := s.newBatcher(phase, func(b *batch) error {
			select {
			case batches <- b:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
		if err := phase.ops.Each(c.add); err != nil {
			return err
		}
		return c.finish()
	})
	for range s.plan.traits.Workers {
		group.Go(func() error {
			for b := range batches {
				if err := s.sendBatch(ctx, b); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *sender) sendBatch(ctx context.Context, b *batch) error {
	defer s.recycle(b)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.limiter != nil {
		if err := s.limiter.WaitN(ctx, len(b.Changes)); err != nil {
			return err
		}
	}
	if s.dropLoose(b); len(b.Changes) > 0 {
		if err := s.narrow(ctx, b); err != nil {
			return err
		}
	}
	return s.checkpointIfDue(ctx)
}

// narrow writes b, in halves if the target refuses it.
func (s *sender) narrow(ctx context.Context, b *batch) error {
	staged := s.stager != nil && (b.Mode == target.Insert || b.Mode == target.Put)
	var unanswered bool
	var err error
	switch {
	case b.Mode == Merge:
		unanswered, err = s.merge(ctx, b)
	case staged:
		unanswered, err = s.Retry.Do(ctx, func() error { return s.stager.Stage(s.inFlight, s.plan.pool, &b.Batch) })
	default:
		unanswered, err = s.Retry.Do(ctx, func() error { return s.Target.Write(s.inFlight, &b.Batch) })
	}
	s.record(b, err == nil, staged, unanswered)

	switch half := len(b.Changes) / 2; {
	case err == nil:
		return nil
	case target.Classify(err) != target.BadRow:
		return fmt.Errorf("write %s: %w", b.Label.Name, err)
	case half == 0:
		return s.refuse(b, err)
	default:
		if err := s.narrow(ctx, b.slice(0, half)); err != nil {
			return err
		}
		return s.narrow(ctx, b.slice(half, len(b.Changes)))
	}
}

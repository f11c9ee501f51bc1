package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/target"
)

var errCutOff = errors.New("the rest of the batch is not written, since another process may have taken over its messages; running again continues")

// confirm fails with errCutOff unless every feed still has its partitions.
func (r *run) confirm(ctx context.Context) error {
	for _, f := range r.feeds {
		if tenant, ok := f.consumer.(stream.Tenant); ok {
			if err := tenant.Confirm(ctx); err != nil {
				return fmt.Errorf("%w: %w", errCutOff, f.topic.Explain(ctx, err))
			}
		}
	}
	return nil
}

// fenced is a graph that is written only while confirm succeeds. A consumer that
// went on after the broker had given it up would overwrite its successor's rows.
type fenced struct {
	target.Target
	confirm func(context.Context) error
}

// fencedStager is fenced for a graph that stages.
type fencedStager struct {
	fenced
	stager target.Stager
}

func fence(graph target.Target, confirm func(context.Context) error) target.Target {
	if stager, ok := graph.(target.Stager); ok {
		return fencedStager{fenced{graph, confirm}, stager}
	}
	return fenced{graph, confirm}
}

func (f fenced) Write(ctx context.Context, b *target.Batch) error {
	return f.guard(ctx, func(ctx context.Context) error { return f.Target.Write(ctx, b) })
}

func (f fencedStager) Stage(ctx context.Context, pool *extsort.Pool, b *target.Batch) error {
	return f.guard(ctx, func(ctx context.Context) error { return f.stager.Stage(ctx, pool, b) })
}

func (f fencedStager) Flush(ctx context.Context, partitions int) error {
	return f.guard(ctx, func(ctx context.Context) error { return f.stager.Flush(ctx, partitions) })
}

// guard confirms before write, and for as long as it takes: a flush is many requests.
func (f fenced) guard(ctx context.Context, write func(context.Context) error) error {
	if err := f.confirm(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- write(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(stream.ConfirmInterval):
			if err := f.confirm(ctx); err != nil {
				cancel()
				<-done
				return err
			}
		}
	}
}

package sst

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
)

const (
	ingestJob = "INGEST"
	// jobTries allows for a job that failed because a storaged was restarted.
	jobTries      = 3
	watchInterval = time.Second
)

// runIngestJob returns once no storaged is reading files, unless it leaves
// t.jobUnsettled set.
func (t *Target) runIngestJob(ctx context.Context, s *storage.Space) error {
	t.jobUnsettled = true
	err := t.watching(ctx, s, func(ctx context.Context) error { return t.RunJob(ctx, ingestJob) })
	switch {
	case err == nil:
		t.jobUnsettled, t.failedJobs = false, 0
		return nil
	case errors.Is(err, model.ErrRefused) || ctx.Err() != nil:
		return err
	case target.Classify(err) == target.Fatal:
		if t.failedJobs++; t.failedJobs >= jobTries {
			return err
		}
	}
	// The next try waits for this job, so it cannot land late.
	return &target.Error{Class: target.Transient, Err: err}
}

func (t *Target) awaitIngestJobs(ctx context.Context, s *storage.Space) error {
	return t.watching(ctx, s, func(ctx context.Context) error { return t.AwaitJobs(ctx, ingestJob) })
}

// watching ends wait if a replica stops answering, since metad would wait for
// that replica's part of a job for ever.
func (t *Target) watching(ctx context.Context, s *storage.Space, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for target.Pause(ctx, watchInterval) == nil {
			if err := t.checkOpen(ctx, s); err != nil {
				cancel(err)
			}
		}
	})
	err := wait(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	watcher.Wait()
	return err
}

// checkOpen fails unless every replica answers.
func (t *Target) checkOpen(ctx context.Context, s *storage.Space) error {
	_, _, err := t.Find(ctx, storage.NewReceipt(s, s.Parts()))
	if target.Classify(err) == target.Transient {
		return fmt.Errorf("--via sst needs every replica, whereas --via storage needs only most: %w", err)
	}
	return err
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/target"
)

// withHooks returns load with the job's hooks around it. The later ones often
// undo the earlier, so they run even if load fails or is interrupted.
func (a *app) withHooks(load operation) operation {
	return func(ctx context.Context, task *engine.Task) (*report.Report, error) {
		hooks := task.Job.Hooks
		scripter, ok := task.Target.(target.Scripter)
		if !ok {
			if len(hooks.Before)+len(hooks.After) > 0 {
				a.log.Warn("the job's hooks are skipped, since only NebulaGraph runs them")
			}
			return load(ctx, task)
		}
		before, beforeErr := resolveHooks(hooks.Before)
		after, afterErr := resolveHooks(hooks.After)
		err := errors.Join(beforeErr, afterErr)
		if err == nil && len(before) > 0 {
			err = findSources(ctx, task)
		}
		outcome := &report.Report{Job: task.Job.Name}
		if err != nil {
			return outcome, err
		}
		if err = a.runHooks(ctx, scripter, "before", before, hooks.Patience); err == nil {
			outcome, err = load(ctx, task)
		} else if ctx.Err() == nil {
			return outcome, err
		}
		afterErr = a.runHooks(context.WithoutCancel(ctx), scripter, "after", after, hooks.Patience)
		if err != nil && afterErr != nil {
			a.log.Error(afterErr.Error())
		}
		return outcome, cmp.Or(err, afterErr)
	}
}

func resolveHooks(hooks []job.Hook) (resolved []job.Hook, err error) {
	resolved = make([]job.Hook, len(hooks))
	for i := range hooks {
		if resolved[i], err = hooks[i].Resolved(); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// findSources keeps a missing file from being found out only after a hook has
// dropped the space.
func findSources(ctx context.Context, task *engine.Task) error {
	for _, src := range task.Sources {
		if finder, ok := src.(source.Finder); ok {
			if err := finder.Find(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// runHooks runs a list in one session, so that a USE lasts. Only the opening of
// the session is retried as other requests are: a user's statement may not bear
// repeating.
func (a *app) runHooks(ctx context.Context, scripter target.Scripter, when string, hooks []job.Hook, patience time.Duration) error {
	if len(hooks) == 0 {
		return nil
	}
	_, err := a.retry().Do(ctx, func() error {
		return scripter.Script(ctx, func(run func(string) error) error {
			for i, hook := range hooks {
				if err := runHook(ctx, run, hook, patience); err != nil {
					return &target.Error{Class: target.Fatal, Err: fmt.Errorf("%s hook %d: %w", when, i+1, err)}
				}
			}
			return nil
		})
	})
	return err
}

// runHook's errors give a statement's number, as its text may hold a secret.
func runHook(ctx context.Context, run func(string) error, hook job.Hook, patience time.Duration) error {
	const retryInterval = 250 * time.Millisecond
	for i, statement := range hook.Statements {
		deadline, err := time.Now().Add(patience), run(statement)
		for target.Classify(err) == target.Transient && time.Now().Before(deadline) {
			if err = target.Pause(ctx, retryInterval); err == nil {
				err = run(statement)
			}
		}
		if err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err)
		}
	}
	return target.Pause(ctx, hook.Wait)
}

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
		if err == nil {
			err = a.runHooks(ctx, scripter, "before", before)
		}
		if err != nil {
			return &report.Report{Job: task.Job.Name}, err
		}
		outcome, err := load(ctx, task)
		afterErr = a.runHooks(context.WithoutCancel(ctx), scripter, "after", after)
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

func (a *app) runHooks(ctx context.Context, scripter target.Scripter, when string, hooks []job.Hook) error {
	for i, hook := range hooks {
		if err := a.runStatements(ctx, scripter, hook.Statements); err != nil {
			return fmt.Errorf("%s hook %d: %w", when, i+1, err)
		}
		select {
		case <-time.After(hook.Wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// runStatements retries only the opening of the session: a user's statement may
// not bear repeating. Errors give a statement's number, as it may hold a secret.
func (a *app) runStatements(ctx context.Context, scripter target.Scripter, statements []string) error {
	if len(statements) == 0 {
		return nil
	}
	_, err := a.retry().Do(ctx, func() error {
		return scripter.Script(ctx, func(run func(string) error) error {
			for i, statement := range statements {
				if err := run(statement); err != nil {
					return &target.Error{Class: target.Fatal, Err: fmt.Errorf("statement %d: %w", i+1, err)}
				}
			}
			return nil
		})
	})
	return err
}

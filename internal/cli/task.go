package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// An operation is engine.Apply or one of its like.
type operation func(context.Context, *engine.Task) (*report.Report, error)

// runFile is runJob for the job file at path.
func (a *app) runFile(ctx context.Context, path string, run operation) error {
	j, err := job.Load(path)
	if err != nil {
		return err
	}
	return a.runJob(ctx, j, run)
}

// runJob runs a job against its target.
func (a *app) runJob(ctx context.Context, j *job.Job, run operation) error {
	inputs := &opener{dir: j.Dir}
	defer a.close(inputs)
	task, err := a.newTask(ctx, j, inputs)
	if err != nil {
		return err
	}
	return a.withTarget(ctx, j, func(t target.Target) error {
		task.Target = t
		return a.runTask(ctx, task, run)
	})
}

// newTask makes a task of a job and the flags. It has no target yet.
func (a *app) newTask(ctx context.Context, j *job.Job, inputs *opener) (*engine.Task, error) {
	if err := a.checkRejectsFile(j); err != nil {
		return nil, err
	}
	task := &engine.Task{Job: j, Options: a.engine}
	task.StateDir, task.Logger = cmp.Or(task.StateDir, filepath.Join(j.Dir, job.StateFolder)), a.log
	for _, s := range j.Sources {
		options, err := s.Resolved()
		if err != nil {
			return nil, err
		}
		src, err := inputs.open(ctx, options)
		if err != nil {
			return nil, j.Refusef(s.Line, "%w", err)
		}
		task.Sources = append(task.Sources, src)
	}
	return task, nil
}

// runTask runs a task with its progress on show, and keeps its report.
func (a *app) runTask(ctx context.Context, task *engine.Task, run operation) (err error) {
	var progress meter
	stop := a.showProgress(&progress)
	defer stop()
	task.OnProgress = progress.observe
	a.report, err = run(ctx, task)
	return err
}

// close only logs a failure, which cannot undo what a run has done.
func (a *app) close(c io.Closer) {
	if err := c.Close(); err != nil {
		a.log.Warn("closing failed", "error", err)
	}
}

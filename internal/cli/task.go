package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	sources "github.com/idemgraph/idemgraph/internal/source/open"
	"github.com/idemgraph/idemgraph/internal/target"
	targets "github.com/idemgraph/idemgraph/internal/target/open"
)

const (
	stateFolder      = ".idemgraph"
	passwordVariable = "IDEMGRAPH_PASSWORD"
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

// runJob makes a task of a job and the flags, runs it with progress on show, and
// keeps its report.
func (a *app) runJob(ctx context.Context, j *job.Job, run operation) error {
	if err := a.checkRejectsFile(j); err != nil {
		return err
	}
	task := &engine.Task{Job: j, Options: a.engine}
	task.StateDir = cmp.Or(task.StateDir, filepath.Join(j.Dir, stateFolder))
	task.Logger = a.log
	for i := range j.Sources {
		options, err := j.Sources[i].Resolved()
		if err != nil {
			return err
		}
		src, err := sources.Source(ctx, options, j.Dir)
		if err != nil {
			return j.Refusef(j.Sources[i].Line, "%w", err)
		}
		if closer, ok := src.(io.Closer); ok {
			defer a.close(closer)
		}
		task.Sources = append(task.Sources, src)
	}
	return a.withTarget(ctx, j, func(t target.Target) (err error) {
		meter := a.startMeter()
		defer meter.stop()
		task.Target, task.OnProgress = t, meter.observe
		a.report, err = run(ctx, task)
		return err
	})
}

// close only logs a failure, which cannot undo what a run has done.
func (a *app) close(c io.Closer) {
	if err := c.Close(); err != nil {
		a.log.Warn("closing failed", "error", err)
	}
}

// withTarget keeps the job's target, or the one that --target names, open for use.
func (a *app) withTarget(ctx context.Context, j *job.Job, use func(target.Target) error) error {
	config, err := a.targetConfig(j)
	if err != nil {
		return err
	}
	var t target.Target
	login := a.retry()
	login.Patience = cmp.Or(a.loginPatience, login.Patience)
	if _, err := login.Do(ctx, func() (err error) {
		t, err = targets.Target(ctx, config)
		return err
	}); err != nil {
		return err
	}
	defer a.close(t)
	return use(t)
}

func (a *app) targetConfig(j *job.Job) (targets.Config, error) {
	config := targets.Config{Address: a.target, Via: a.via, Patience: a.engine.Patience, Job: j}
	config.SST.Dirs, config.SST.MemoryBytes = a.sstDirs, a.engine.MemoryBytes/4
	var addressErr, passwordErr, tlsErr error
	if config.Address == "" {
		config.Address, addressErr = j.TargetURL()
	}
	if targets.IsServer(config.Address) {
		config.Password, passwordErr = a.password(j)
		config.TLS, tlsErr = j.ResolvedTLS()
	}
	return config, errors.Join(addressErr, passwordErr, tlsErr)
}

// password prefers what is said for this run to what the job file says.
func (a *app) password(j *job.Job) (string, error) {
	if a.passwordFile != "" {
		return (&job.Job{File: "--password-file", PasswordFile: job.Literal(a.passwordFile)}).Password()
	}
	if password := os.Getenv(passwordVariable); password != "" {
		return password, nil
	}
	return j.Password()
}

func (a *app) retry() target.Retry { return target.Retry{Patience: a.engine.Patience, Logger: a.log} }

// A binding is a job compiled against the schema of its target.
type binding struct {
	program *mapping.Program
	schema  *model.Schema
	// target retries its calls.
	target target.Target
}

// withBinding serves the subcommands that need a job's labels and not its sources.
func (a *app) withBinding(ctx context.Context, path string, use func(binding) error) error {
	j, err := job.Load(path)
	if err != nil {
		return err
	}
	a.report = &report.Report{Job: j.Name}
	return a.withTarget(ctx, j, func(t target.Target) (err error) {
		b := binding{target: target.WithRetry(t, a.retry())}
		if b.schema, err = b.target.Describe(ctx); err != nil {
			return err
		}
		if b.program, err = mapping.Compile(j, b.schema); err != nil {
			return err
		}
		return use(b)
	})
}

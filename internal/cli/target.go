package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
	targets "github.com/idemgraph/idemgraph/internal/target/open"
)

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
	config := targets.Config{Address: a.target, Via: a.via, SSTDirs: a.sstDirs, Patience: a.engine.Patience, Logger: a.log, Job: j}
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
		password, err := job.ReadPassword(a.passwordFile)
		if err != nil {
			return "", model.Refusef("--password-file: %w", err)
		}
		return password, nil
	}
	if password := os.Getenv(job.PasswordVariable); password != "" {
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
	return a.withTarget(ctx, j, func(t target.Target) error {
		b, err := a.bind(ctx, j, t)
		if err != nil {
			return err
		}
		return use(b)
	})
}

func (a *app) bind(ctx context.Context, j *job.Job, t target.Target) (b binding, err error) {
	b.target = target.WithRetry(t, a.retry())
	if b.schema, err = b.target.Describe(ctx); err == nil {
		b.program, err = mapping.Compile(j, b.schema)
	}
	return b, err
}

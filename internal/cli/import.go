package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/importer"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// loggedRejects is how many rejects the log of -c shows. The file has them all.
const loggedRejects = 100

// addImport gives the root command -c. Only with it does the root take the flags
// of apply, and stray arguments.
func (a *app) addImport(root *cobra.Command, args []string) {
	path := root.Flags().StringP("config", "c", "", "run the nebula-importer config `FILE`; takes the flags of apply too")
	if cmd, _, _ := root.Find(args); cmd != root || !slices.ContainsFunc(args, isConfigFlag) {
		return
	}
	a.importing = true
	a.addApplyFlags(root)
	root.Args = cobra.ArbitraryArgs // nebula-importer ignores them.
	root.RunE = func(cmd *cobra.Command, _ []string) error { return a.runImport(cmd, *path) }
}

func isConfigFlag(arg string) bool {
	return strings.HasPrefix(arg, "-c") || strings.HasPrefix(arg, "--config")
}

// runImport runs a config as nebula-importer would: with its log, with no guard
// on rejects, and leaving nothing of ours in the space unless --state is given.
func (a *app) runImport(cmd *cobra.Command, path string) error {
	config, err := importer.Load(path)
	if err != nil {
		return err
	}
	log, err := config.OpenLog(a.stdout)
	if err != nil {
		return err
	}
	defer a.close(log)
	run := &importRun{config: config, log: log.Logger}
	warnAll(run.log, config.Warnings)
	warnAll(a.log, config.Warnings) // The config may turn its log off.

	if a.engine.StateDir == "" {
		a.engine.Remember = engine.Nothing
	}
	a.engine.MaxRejects = cmp.Or(a.engine.MaxRejects, new(int64(math.MaxInt64)))
	if !cmd.Flags().Changed("timeout") {
		a.loginPatience, a.engine.Patience = config.Patience(), max(a.engine.Patience, config.Patience())
	}
	a.quiet = true // The progress message stands in for the meter.

	log.Info("manager: starting")
	err = a.runJob(cmd.Context(), config.Job(), a.withHooks(run.load))
	if err == nil && a.report.Rejected > 0 {
		err = fmt.Errorf("%d of %d records are rejects, and are listed in %s", a.report.Rejected, a.report.Read, a.report.RejectsFile)
	}
	if err != nil {
		log.Error("failed to execute", "error", err.Error())
		return fmt.Errorf("failed to import: %w", err)
	}
	log.Info("manager: stop successfully")
	return nil
}

// importRun is the part of -c that comes between the hooks.
type importRun struct {
	config  *importer.Config
	log     *slog.Logger
	rejects int
}

func (r *importRun) load(ctx context.Context, task *engine.Task) (*report.Report, error) {
	outcome := &report.Report{Job: task.Job.Name}
	err := r.prepare(ctx, task)
	stats := importer.NewStats()
	if err == nil && len(task.Sources) > 0 {
		watched := *task
		watched.Target, watched.Logger = stats.Watch(task.Target), r.log
		watched.OnProgress, watched.OnReject = stats.Observe, r.reject
		stop := repeat(r.config.StatsInterval(), func() { r.log.Info(stats.String()) })
		outcome, err = engine.Apply(ctx, &watched)
		stop()
	}
	warnAll(r.log, slices.Concat(outcome.Warnings, notes(outcome)))
	outcome.Warnings = slices.Concat(r.config.Warnings, outcome.Warnings)
	stats.Finish(outcome, err)
	r.log.Info(stats.String())
	return outcome, err
}

// prepare holds a server to its schema and to the config's number of sessions.
func (r *importRun) prepare(ctx context.Context, task *engine.Task) error {
	if _, isServer := task.Target.(target.Scripter); !isServer || len(task.Sources) == 0 {
		return nil
	}
	schema, err := target.WithRetry(task.Target, target.Retry{Patience: task.Patience, Logger: r.log}).Describe(ctx)
	if err != nil {
		return err
	}
	// Fewer requests in flight are made up for by larger ones.
	traits := task.Target.Traits(schema.Space)
	task.Workers = cmp.Or(task.Workers, min(traits.Workers, r.config.Sessions()))
	task.BatchRows = cmp.Or(task.BatchRows, traits.BatchRows*max(traits.Workers/task.Workers, 1))
	return importer.CheckSchema(task.Job, schema)
}

func (r *importRun) reject(reject report.Reject) {
	if r.rejects++; r.rejects <= loggedRejects {
		r.log.Error("manager: import failed", "source", reject.Source, "line", reject.Line, "error", reject.Reason)
	}
}

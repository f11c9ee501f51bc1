// Package audit tests a job with no server: that a second load changes nothing,
// and that its keys look as if they will last.
package audit

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target/sqlite"
)

// Check loads a task twice into a scratch graph, the second time with no state,
// and compares the graph after each. It reads every source three times, and uses
// neither the task's Target nor its StateDir.
//
// The report is never nil. It is that of the first load, with the Differences that
// the second made, the Degrees, and a warning for each suspicion.
func Check(ctx context.Context, task *engine.Task) (*report.Report, error) {
	dir, err := os.MkdirTemp("", "idemgraph-check-")
	if err != nil {
		return &report.Report{Job: task.Job.Name}, err
	}
	c := &check{Task: *task, dir: dir}
	c.Target = sqlite.Open(filepath.Join(dir, "scratch.db"))
	// The first graph is kept while the engine has its own share of the memory.
	c.pool = extsort.NewPool("", cmp.Or(task.MemoryBytes, engine.DefaultMemory)/8)
	err = c.run(ctx)
	return c.report, errors.Join(err, c.pool.Close(), c.Target.Close(), os.RemoveAll(dir))
}

// check is one execution of Check. Its Task has the scratch graph.
type check struct {
	engine.Task
	dir     string
	pool    *extsort.Pool
	program *mapping.Program
	report  *report.Report
}

func (c *check) run(ctx context.Context) (err error) {
	var notes []string
	c.Job, notes = standalone(c.Job)
	c.report, err = c.load(ctx, "first")
	c.report.Examples = slices.DeleteFunc(c.report.Examples, func(e report.Example) bool { return e.Kind != "reject" })
	if c.RejectsFile == "" {
		c.report.RejectsFile = ""
	}
	if err != nil {
		return err
	}
	c.report.Warnings = append(c.report.Warnings, notes...)

	schema, err := c.Target.Describe(ctx)
	if err != nil {
		return err
	}
	if c.program, err = mapping.Compile(c.Job, schema); err != nil {
		return err
	}
	graphs := c.pool.NewSorter()
	if err := c.snapshot(ctx, graphs, before); err != nil {
		return err
	}
	hubs, err := c.hubs(ctx)
	if err != nil {
		return err
	}

	// What a mirror would delete is a difference to report, not a reason to stop.
	c.AllowDeletes, c.RejectsFile, c.OnReject = true, "", nil
	if _, err := c.load(ctx, "second"); err != nil {
		return err
	}
	if err := c.snapshot(ctx, graphs, after); err != nil {
		return err
	}
	if err := c.compare(graphs); err != nil {
		return err
	}
	if err := c.auditKeys(ctx, hubs); err != nil {
		return err
	}
	c.reportHubs(hubs)
	return nil
}

// load applies the job with a state folder of its own.
func (c *check) load(ctx context.Context, state string) (*report.Report, error) {
	task := c.Task
	task.StateDir, task.Remember = filepath.Join(c.dir, state), engine.Ledger
	return engine.Apply(ctx, &task)
}

func (c *check) warn(message string) { c.report.Warnings = append(c.report.Warnings, message) }

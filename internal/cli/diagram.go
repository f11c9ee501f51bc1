package cli

import (
	"context"
	"io"

	"github.com/idemgraph/idemgraph/internal/diagram"
	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// drawPlan prints the plan of a job file as a diagram, in place of its summary.
func (a *app) drawPlan(ctx context.Context, path string) error {
	var program *mapping.Program
	err := a.runFile(ctx, path, func(ctx context.Context, task *engine.Task) (*report.Report, error) {
		planned, err := engine.Plan(ctx, task)
		if err != nil {
			return planned, err
		}
		schema, err := target.WithRetry(task.Target, a.retry()).Describe(ctx)
		if err == nil {
			program, err = mapping.Compile(task.Job, schema)
		}
		return planned, err
	})
	if err != nil {
		return err
	}
	for _, warning := range a.report.Warnings {
		a.log.Warn(warning)
	}
	if a.report.Rejected > 0 {
		a.log.Warn("the counts leave out rejects; plan without --diagram shows them", "rejected", a.report.Rejected)
	}
	_, err = io.WriteString(a.stdout, diagram.Mermaid(program, a.report))
	return err
}

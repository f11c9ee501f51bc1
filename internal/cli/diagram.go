package cli

import (
	"context"
	"io"

	"github.com/idemgraph/idemgraph/internal/diagram"
	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/report"
)

// drawPlan prints the plan of a job file as a diagram, in place of its summary.
func (a *app) drawPlan(ctx context.Context, path string) error {
	var b binding
	err := a.runFile(ctx, path, func(ctx context.Context, task *engine.Task) (*report.Report, error) {
		planned, err := engine.Plan(ctx, task)
		if err == nil {
			b, err = a.bind(ctx, task.Job, task.Target)
		}
		return planned, err
	})
	if err != nil {
		return err
	}
	warnAll(a.log, a.report.Warnings)
	if a.report.Rejected > 0 {
		a.log.Warn("the counts leave out rejects; plan without --diagram shows them", "rejected", a.report.Rejected)
	}
	_, err = io.WriteString(a.stdout, diagram.Mermaid(b.program, a.report))
	return err
}

package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/audit"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
)

var checked = wording{"new", "changed", "unchanged", "deleted", true, checkedVerdict}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check JOB",
		Short: "Test a job with no server, for CI",
		Long: `Check loads the job twice into a scratch graph, and exits 4 if the second load
changes anything. It touches neither the job's target nor its state, and runs no hooks.

Rejects, conflicts and dangling edges exit 3, and collisions 2, as in apply. Large
degrees, and keys that look like counters, clocks, random ids or mutable fields, are
only warnings.`,
		Example: `  idemgraph check shop.yaml
  idemgraph check shop.yaml --json | jq .warnings`,
		Args:              oneFile("job"),
		ValidArgsFunction: completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.show(checked, a.check(cmd.Context(), args[0]))
		},
	}
	a.addRejectFlags(cmd)
	cmd.Flags().Lookup("rejects").Usage = "write rejected records to `FILE`"
	return cmd
}

func (a *app) check(ctx context.Context, path string) error {
	j, err := job.Load(path)
	if err != nil {
		return err
	}
	inputs := newRereadingOpener(j.Dir)
	defer a.close(inputs)
	task, err := a.newTask(ctx, j, inputs)
	if err != nil {
		return err
	}
	return a.runTask(ctx, task, audit.Check)
}

func degrees(r *report.Report) []string {
	if len(r.Degrees) == 0 {
		return nil
	}
	lines := []string{"Highest degrees:"}
	for _, d := range r.Degrees {
		lines = append(lines, fmt.Sprintf("  %v %s: %s", count(d.Edges, d.Edge+" edge"), d.Direction, cmp.Or(d.Key, d.VID)))
	}
	return lines
}

func checkedVerdict(r *report.Report) string {
	d := r.Differences
	if d.Left() == 0 {
		return "A second load changed nothing."
	}
	return fmt.Sprintf("A second load changed the graph: %s. The sources give other keys or values each time that they are read.",
		nonZero(figure{d.Extra, "added"}, figure{d.Different, "changed"}, figure{d.Missing, "deleted"}))
}

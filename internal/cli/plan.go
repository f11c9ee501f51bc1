package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/model"
)

func (a *app) planCommand() *cobra.Command {
	var draw bool
	cmd := &cobra.Command{
		Use:   "plan JOB",
		Short: "Show what apply would do",
		Long: `Plan shows what apply would create, change, delete and reject, with examples. It
changes neither the target nor the state, and exits as apply would.`,
		Example: `  idemgraph plan shop.yaml
  idemgraph plan shop.yaml --allow-deletes --json
  idemgraph plan shop.yaml --diagram > shop.mmd`,
		Args:              oneFile("job"),
		ValidArgsFunction: completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			var err error
			if draw {
				err = a.drawPlan(cmd.Context(), args[0])
			} else {
				err = a.show(planned, a.runFile(cmd.Context(), args[0], engine.Plan))
			}
			if err != nil {
				return err
			}
			if guards := a.report.Guards; len(guards) > 0 {
				return model.Refusef("apply would be refused: %s", strings.Join(guards, "\n"))
			}
			return nil
		},
	}
	a.addApplyFlags(cmd)
	cmd.Flags().BoolVar(&draw, "diagram", false, "print the tags and edge types with their counts, as a Mermaid flowchart")
	return cmd
}

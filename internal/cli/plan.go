package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/model"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan JOB",
		Short: "Show what apply would do",
		Long: `Plan shows what apply would create, change, delete and reject, with examples. It
changes neither the target nor the state, and exits as apply would.`,
		Example: `  idemgraph plan shop.yaml
  idemgraph plan shop.yaml --allow-deletes --json`,
		Args:              jobArgument,
		ValidArgsFunction: completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.show(planned, a.runFile(cmd.Context(), args[0], engine.Plan)); err != nil {
				return err
			}
			if guards := a.report.Guards; len(guards) > 0 {
				return model.Refusef("apply would be refused: %s", strings.Join(guards, "\n"))
			}
			return nil
		},
	}
	a.addApplyFlags(cmd)
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/engine"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify JOB",
		Short: "Compare every value in the graph with the sources",
		Long: `Verify reads the graph back, trusting no state, and reports what is missing,
different or extra. It exits 4 if the graph is left with any difference.`,
		Example: `  idemgraph verify shop.yaml
  idemgraph verify shop.yaml --repair
  idemgraph verify shop.yaml --counts`,
		Args:              oneFile("job"),
		ValidArgsFunction: completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			words := verified
			if a.engine.Counts {
				words = counted
			}
			return a.show(words, a.runFile(cmd.Context(), args[0], engine.Verify))
		},
	}
	a.addLoadFlags(cmd)
	cmd.Flags().BoolVar(&a.engine.Counts, "counts", false, "compare the number of rows in each label")
	cmd.Flags().BoolVar(&a.engine.Repair, "repair", false, "mend the differences")
	return cmd
}

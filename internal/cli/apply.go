package cli

import "github.com/spf13/cobra"

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply JOB",
		Short: "Make the graph hold what the sources say",
		Long: `Apply reads the job's sources, checks every value, and sends the target what has
changed. It creates the schema that is missing. After a failure or an interrupt,
run it again to continue.`,
		Example: `  idemgraph apply shop.yaml
  IDEMGRAPH_PASSWORD=... idemgraph apply shop.yaml --target nebula://root@db1:9669,db2:9669/shop
  idemgraph apply shop.yaml --json | jq .created`,
		Args:              oneFile("job"),
		ValidArgsFunction: completeJob,
	}
	a.addApplyFlags(cmd)
	apply := a.addFollowFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.show(applied, a.runFile(cmd.Context(), args[0], a.withHooks(apply)))
	}
	return cmd
}

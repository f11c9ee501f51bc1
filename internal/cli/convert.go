package cli

import (
	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/importer"
)

func (a *app) convertCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "convert CONFIG",
		Short: "Print a nebula-importer config as a job",
		Long: `Convert prints a commented job that loads what a nebula-importer config does, for
apply, plan, verify and dump. Each secret becomes a ${VAR}, and paths become absolute.`,
		Example: `  idemgraph convert import.yaml > job.yaml
  IDEMGRAPH_PASSWORD=... idemgraph plan job.yaml`,
		Args:              oneFile("config"),
		ValidArgsFunction: completeJob,
		RunE: func(_ *cobra.Command, args []string) error {
			config, err := importer.Load(args[0])
			if err != nil {
				return err
			}
			text, err := config.Convert()
			if err != nil {
				return err
			}
			warnAll(a.log, config.Warnings)
			_, err = a.stdout.Write(text)
			return err
		},
	}
}

package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/job"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the job file, for editors",
		Long: `Schema prints the JSON Schema of the job file. An editor with the YAML language
server then completes and checks a job that starts with this line:

  # yaml-language-server: $schema=job.schema.json`,
		Example: `  idemgraph schema > job.schema.json`,
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.stdout, job.Schema)
			return err
		},
	}
}

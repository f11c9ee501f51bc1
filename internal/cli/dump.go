package cli

import (
	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/dump"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
)

func (a *app) dumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump JOB",
		Short: "Print the job's labels as the target holds them",
		Long: `Dump prints the vertices and edges of the job's labels as JSON Lines, in a stable
order. Targets that hold the same graph give the same bytes.`,
		Example: `  idemgraph dump shop.yaml | jq 'select(.tag == "Customer") | .props'
  diff <(idemgraph dump shop.yaml) <(idemgraph dump shop.yaml --target yesterday.db)`,
		Args:              oneFile("job"),
		ValidArgsFunction: completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBinding(cmd.Context(), args[0], func(b binding) error {
				labels := b.storedLabels()
				if len(labels) == 0 {
					a.log.Warn("the target has none of the job's labels yet")
				}
				// Sorting and reading need room beside the pool.
				pool := extsort.NewPool("", a.engine.MemoryBytes/3)
				defer a.close(pool)
				return dump.Write(cmd.Context(), a.stdout, b.target, b.schema.Space, labels, pool)
			})
		},
	}
	a.addPathFlags(cmd)
	return cmd
}

// storedLabels returns the labels that the job writes, as the target has them.
func (b binding) storedLabels() []*model.Label {
	var labels []*model.Label
	for _, l := range b.program.Labels {
		if l.Written && l.Exists {
			labels = append(labels, b.schema.Label(l.Name))
		}
	}
	return labels
}

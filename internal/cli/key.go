package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) keyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "key JOB TAG VALUE...",
		Short: "Print the id of a key",
		Long: `Key prints the id that the job gives a vertex, whether or not it has been loaded.
Give one value for each field of the key. It asks the target what kind of ids it has.`,
		Example: `  idemgraph key shop.yaml Customer 42
  idemgraph key shop.yaml OrderLine 10248 11
  idemgraph key shop.yaml Account -- -7`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 3 {
				return errors.New("key takes a job file, a tag, and a value for each field of the tag's key")
			}
			return nil
		},
		ValidArgsFunction: completeJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBinding(cmd.Context(), args[0], func(b binding) error {
				id, err := b.program.ID(args[1], args[2:])
				if err != nil {
					return err
				}
				if a.vid = b.program.Space.FormatID(id); !a.json {
					_, err = fmt.Fprintln(a.stdout, a.vid)
				}
				return err
			})
		},
	}
}

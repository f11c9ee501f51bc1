package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spf13/pflag"

	"github.com/idemgraph/idemgraph/internal/draft"
	"github.com/idemgraph/idemgraph/internal/source"
	sources "github.com/idemgraph/idemgraph/internal/source/open"
)

func (a *app) initCommand() *cobra.Command {
	var name string
	var queries []string
	var options source.Options
	cmd := &cobra.Command{
		Use:   "init FILE...",
		Short: "Draft a job from the data",
		Long: `Init reads every record of the files, globs or URLs, and prints a job that loads
them: types that damage no value, keys that are unique, foreign keys as links, and
nested lists as children. Save it in the working folder, and read what it marks UNSURE.`,
		Example: `  idemgraph init customers.csv orders.jsonl > shop.yaml
  idemgraph init 's3://exports/orders-*.parquet' > orders.yaml
  idemgraph init 'postgres://ann:${PW}@db/shop' --query 'SELECT * FROM customers' > shop.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("init takes one or more files, globs or URLs")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs := newRereadingOpener("")
			defer a.close(inputs)
			text, found, err := draft.Job(cmd.Context(), draft.Request{
				Name: name, Target: a.target, Inputs: inputsOf(args, queries, options), Open: inputs.open, MemoryBytes: a.engine.MemoryBytes,
			})
			if a.report = found; err != nil {
				return fmt.Errorf("%w%s", err, flagHint(cmd, err.Error()))
			}
			for _, warning := range found.Warnings {
				a.log.Warn(warning + flagHint(cmd, warning))
			}
			_, err = a.stdout.Write(text)
			return err
		},
	}
	f := cmd.Flags()
	f.StringVar(&name, "name", "", "the job's `NAME` (default: after the file or its folder)")
	f.StringArrayVar(&queries, "query", nil, "`SQL` to read from each database; repeat it for each table")
	f.Var(choice{&options.Format, source.Formats}, "format", "the files' format (default: by extension)")
	f.StringVar(&options.Encoding, "encoding", "", "character `SET` of text that is not UTF-8, such as windows-1252")
	f.StringVar(&options.Delimiter, "delimiter", "", "the `TEXT` between cells (default: what the file shows)")
	f.StringVar(&options.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: the first)")
	f.StringVar(&options.Records, "records", "", "dotted `PATH` of the records in a JSON document")
	return cmd
}

// flagHint ends a message that names an option of a source, since there is no job
// yet in which to set it.
func flagHint(cmd *cobra.Command, message string) (hint string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if strings.Contains(message, "`"+f.Name) {
			hint += "; init takes --" + f.Name
		}
	})
	return hint
}

// isSQLite goes by the name, as the formats of files do.
func isSQLite(location string) bool {
	return slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(location))
}

// inputsOf makes a source of each file and topic, and of each query on a database.
func inputsOf(locations, queries []string, options source.Options) (inputs []source.Options) {
	for _, location := range locations {
		switch {
		case sources.IsPath(location) && !isSQLite(location) && (len(queries) == 0 || len(locations) > 1):
			options.Path = location
			inputs = append(inputs, options)
		case len(queries) == 0:
			inputs = append(inputs, source.Options{URL: location})
		default:
			for _, query := range queries {
				inputs = append(inputs, source.Options{URL: location, Query: query})
			}
		}
	}
	return inputs
}

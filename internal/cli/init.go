package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/idemgraph/idemgraph/internal/draft"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
	sources "github.com/idemgraph/idemgraph/internal/source/open"
	"github.com/idemgraph/idemgraph/internal/source/sql"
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
  idemgraph init 'postgres://ann:${PW}@db/shop' > shop.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("init takes one or more files, globs or URLs")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			inputs, err := inputsOf(cmd.Context(), args, queries, options)
			if err != nil {
				return fmt.Errorf("%w%s", err, flagHint(cmd, err.Error()))
			}
			opener := newRereadingOpener("")
			defer a.close(opener)
			text, found, err := draft.Job(cmd.Context(), draft.Request{
				Name: name, Target: a.target, Inputs: inputs, Open: opener.open, MemoryBytes: a.engine.MemoryBytes,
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
	f.StringArrayVar(&queries, "query", nil, "`SQL` to read from each database; may be repeated (default: every table)")
	f.Var(choice{&options.Format, source.Formats}, "format", "the files' format (default: by extension)")
	f.StringVar(&options.Encoding, "encoding", "", "character `SET` of text that is not UTF-8, such as windows-1252")
	f.StringVar(&options.Delimiter, "delimiter", "", "the `TEXT` between cells (default: what the file shows)")
	f.StringVar(&options.Comment, "comment", "", "the `TEXT` that starts lines which are not records")
	f.StringVar(&options.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: each one)")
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

// inputsOf makes a source of each file and topic, and of each query on a database,
// which by default has one for each table.
func inputsOf(ctx context.Context, locations, queries []string, options source.Options) (inputs []source.Options, err error) {
	for _, location := range locations {
		switch {
		case sources.IsPath(location) && !isSQLite(location) && (len(queries) == 0 || len(locations) > 1):
			options.Path = location
			inputs = append(inputs, options)
		case sources.IsTopic(location):
			inputs = append(inputs, source.Options{URL: location})
		default:
			own := queries
			if len(own) == 0 {
				if own, err = tableQueries(ctx, location); err != nil {
					return nil, err
				}
			}
			for _, query := range own {
				inputs = append(inputs, source.Options{URL: location, Query: query})
			}
		}
	}
	return inputs, nil
}

// tableQueries takes and gives texts as a job spells them.
func tableQueries(ctx context.Context, location string) ([]string, error) {
	options, err := (&job.Source{Options: source.Options{URL: location}}).Resolved()
	if err != nil {
		return nil, err
	}
	queries, err := sql.TableQueries(ctx, options.URL)
	for i, query := range queries {
		queries[i] = job.Literal(query)
	}
	return queries, err
}

// Package cli is the idemgraph command: flags in, a report and an exit code out.
// Each subcommand has its own file.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

// version is set by the release build, with -ldflags -X.
var version string

// app is one invocation of the command.
type app struct {
	flags
	stdout  io.Writer
	console *console
	log     *slog.Logger

	// started is true once the command line has been accepted.
	started  bool
	profiles profiles
	// importing is true under -c, which has the exit codes of nebula-importer.
	importing bool
	// loginPatience, if set, replaces --timeout until the target is open.
	loginPatience time.Duration

	// report is what the subcommand found, if it got that far. It decides the
	// exit code, and --json prints it.
	report *report.Report
	// vid is the answer of key.
	vid string
}

// Run carries out a command line and returns its exit code. Cancelling ctx
// interrupts it.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{flags: defaultFlags(), stdout: stdout, console: newConsole(stderr)}
	a.log = a.newLogger()
	root := a.rootCommand()
	a.addImport(root, args)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.started {
		err = model.Refusef("%w\nSee '%s --help'.", err, cmd.CommandPath())
		// Parsing stops at the first bad flag.
		a.json = a.json || slices.Contains(args, "--json")
	}
	return a.finish(ctx, errors.Join(err, a.profiles.stop()))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "idemgraph",
		Short: "Make a graph database hold what its sources say",
		Long: `idemgraph makes a graph database hold what its sources say. Run it twice, kill it
half-way or lose its state: the graph comes out the same, and only what changed is sent.

Exit codes: 0 done, 1 failed (running it again continues), 2 refused, 3 done with
rejects, 4 differences found, 130 interrupted.`,
		Example: `  idemgraph init customers.csv orders.jsonl > shop.yaml
  idemgraph plan shop.yaml
  idemgraph apply shop.yaml
  idemgraph apply shop.yaml --target nebula://root@localhost:9669/shop
  idemgraph verify shop.yaml
  idemgraph -c import.yaml`,
		Version:           buildVersion(),
		Args:              noArguments,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.start(cmd.Context()) },
	}
	root.SetFlagErrorFunc(explainFlagError)
	a.addCommonFlags(root)
	root.AddCommand(a.initCommand(), a.applyCommand(), a.planCommand(), a.verifyCommand(), a.checkCommand(), a.dumpCommand(), a.keyCommand(), a.schemaCommand(), a.convertCommand())
	return root
}

// start applies the flags that concern the whole process.
func (a *app) start(ctx context.Context) error {
	if err := a.validate(); err != nil {
		return err
	}
	a.started, a.log = true, a.newLogger()
	context.AfterFunc(ctx, func() { a.log.Warn("stopping; interrupt again to stop at once") })
	limitMemory(a.engine.MemoryBytes)
	return a.profiles.start()
}

// limitMemory tells the collector of the budget, less room for what it does not
// manage: the program's code and SQLite. Below the floor it would only thrash.
func limitMemory(budget int64) {
	const floor = 64 << 20
	debug.SetMemoryLimit(max(budget-budget/4, floor))
}

func buildVersion() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(version, module, "(devel)")
}

package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/idemgraph/idemgraph/internal/suggest"
)

// oneFile accepts exactly one argument, a file of some kind.
func oneFile(kind string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one %s file, and got %d", cmd.Name(), kind, len(args))
		}
		return nil
	}
}

// completeJob offers YAML files for the first argument.
func completeJob(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

// habits are what people type from other tools, with what does that here.
var habits = map[string]string{
	"run": "apply", "load": "apply", "import": "apply", "sync": "apply", "diff": "plan", "version": "--version",
	"--dry-run": "plan", "--password": "--password-file",
}

// unknownWord is the error for a command or a flag that is not among known.
func unknownWord(kind, word string, known []string) error {
	hint := suggest.Hint(word, known)
	if meant := habits[word]; meant != "" {
		hint = fmt.Sprintf("; did you mean %q?", meant)
	}
	return fmt.Errorf("unknown %s: %s%s", kind, word, hint)
}

// noArguments refuses the word that named no subcommand.
func noArguments(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return unknownWord("command", args[0], names)
}

// explainFlagError adds the nearest right name to an unknown flag.
func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return unknownWord("flag", "--"+unknown.GetSpecifiedName(), names)
}

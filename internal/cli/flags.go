package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

// flags holds the command line. Those that a subcommand lacks keep their defaults.
type flags struct {
	target, passwordFile string
	via                  string
	sstDirs              []string
	engine               engine.Options

	json, quiet, verbose bool
	logFormat            string
}

func defaultFlags() flags {
	return flags{
		via:       open.ViaGraphd,
		logFormat: "text",
		engine:    engine.Options{MemoryBytes: engine.DefaultMemory, Patience: target.DefaultPatience},
	}
}

// addCommonFlags adds the flags that every subcommand takes.
func (a *app) addCommonFlags(root *cobra.Command) {
	f := root.PersistentFlags()
	f.StringVar(&a.target, "target", "", "SQLite file or nebula://user@host:9669/space `URL` to use in place of the job's")
	f.StringVar(&a.passwordFile, "password-file", "", "`FILE` with the target's password (or set "+job.PasswordVariable+")")
	f.StringVar(&a.engine.StateDir, "state", "", "`DIR` for state and rejects (default "+job.StateFolder+" beside the job)")
	f.BoolVar(&a.json, "json", false, "print the report as one JSON object, on the last line")
	f.Var((*byteSize)(&a.engine.MemoryBytes), "memory", "memory for the whole process; larger inputs are sorted on disk")
	f.IntVar(&a.engine.Workers, "workers", 0, "keep `N` requests in flight (default: what suits the target)")
	f.IntVar(&a.engine.BatchRows, "batch", 0, "send `N` rows in a request (default: what suits the target)")
	f.Float64Var(&a.engine.Rate, "rate", 0, "write at most `N` rows a second (default: no limit)")
	f.DurationVar(&a.engine.Patience, "timeout", a.engine.Patience, "how long to retry a request that fails")
	f.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress, and log only warnings and errors")
	f.BoolVar(&a.verbose, "verbose", false, "log each step")
	f.Var(choice{&a.logFormat, []string{"text", "json"}}, "log-format", "format of standard error")
	f.StringVar(&a.profiles.cpuPath, "cpu-profile", "", "write a CPU profile to `FILE`")
	f.StringVar(&a.profiles.heapPath, "heap-profile", "", "write a heap profile to `FILE`")
	f.Lookup("cpu-profile").Hidden, f.Lookup("heap-profile").Hidden = true, true
}

// addPathFlags adds the flags that choose the way into NebulaGraph.
func (a *app) addPathFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Var(choice{&a.via, open.Vias}, "via", "the way into NebulaGraph")
	f.StringArrayVar(&a.sstDirs, "sst-dir", nil, "storaged's data_path `DIR`, for --via sst; repeat it for each storage host")
}

// addLoadFlags adds the flags of the subcommands that read the sources.
func (a *app) addLoadFlags(cmd *cobra.Command) {
	a.addPathFlags(cmd)
	a.addRejectFlags(cmd)
	f := cmd.Flags()
	f.BoolVar(&a.engine.AllowDeletes, "allow-deletes", false, "let a mirror delete much of a label, or delete on its first run")
	f.BoolVar(&a.engine.Rekey, "rekey", false, "after a change to how ids are made, write the new ids and delete the old")
	f.BoolVar(&a.engine.Adopt, "adopt", false, "accept rows with other ids than this job makes, or access that it no longer covers")
}

// addRejectFlags adds the flags that say what becomes of rejects.
func (a *app) addRejectFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&a.engine.RejectsFile, "rejects", "", "write rejected records to `FILE` (default: in the state folder)")
	f.Func("max-rejects", "go on with up to `N` rejects (default: 100 or 5% of a source, but not all of it)", func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 0 {
			return errors.New("want a whole number, 0 or more")
		}
		a.engine.MaxRejects = &n
		return nil
	})
}

// addApplyFlags adds the flags of apply, which plan takes too.
func (a *app) addApplyFlags(cmd *cobra.Command) {
	a.addLoadFlags(cmd)
	cmd.Flags().BoolVar(&a.engine.Full, "full", false, "send everything again, changed or not")
}

func (f *flags) validate() error {
	switch {
	case f.engine.Workers < 0 || f.engine.Workers > maxWorkers:
		return fmt.Errorf("--workers must be between 1 and %d", maxWorkers)
	case f.engine.BatchRows < 0:
		return errors.New("--batch must be 1 or more")
	case f.engine.Rate < 0 || math.IsNaN(f.engine.Rate):
		return errors.New("--rate must be above 0")
	case f.engine.Patience <= 0:
		return errors.New("--timeout must be above 0")
	case f.via == open.ViaSST && len(f.sstDirs) == 0:
		return errors.New("--via sst needs --sst-dir, the data_path of storaged")
	case f.via != open.ViaSST && len(f.sstDirs) > 0:
		return errors.New("--sst-dir needs --via sst")
	default:
		return nil
	}
}

const maxWorkers = 1024

// byteSize is a flag such as 512MiB.
type byteSize int64

func (s *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	// A small bare number is a forgotten unit.
	unitless := n < 1<<20 && text == strconv.FormatUint(n, 10)
	if err != nil || n == 0 || n > math.MaxInt64 || unitless {
		return errors.New("want a size such as 512MiB or 2GiB")
	}
	*s = byteSize(n)
	return nil
}

func (s *byteSize) String() string { return strings.ReplaceAll(humanize.IBytes(uint64(*s)), " ", "") }

func (s *byteSize) Type() string { return "SIZE" }

// choice is a flag that takes one of a few words.
type choice struct {
	chosen *string
	words  []string
}

func (c choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("want one of %s", strings.Join(c.words, ", "))
	}
	*c.chosen = word
	return nil
}

func (c choice) String() string { return *c.chosen }

func (c choice) Type() string { return strings.Join(c.words, "|") }

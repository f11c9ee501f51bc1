// Command bench times idemgraph beside nebula-importer, on one throwaway
// NebulaGraph cluster, and prints the medians as a table. Run it from the root of
// the repository, on a quiet Linux machine:
//
//	go run ./bench
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"

	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/workload"
)

// bench is one run of the benchmark.
type bench struct {
	spec    workload.Spec
	cluster *nebulatest.Cluster
	// dir holds the programs and the inputs.
	dir     string
	verify  bool
	results results
}

func main() {
	b := new(bench)
	flag.IntVar(&b.spec.People, "people", 1e6, "vertices; each has four edges")
	flag.Uint64Var(&b.spec.Seed, "seed", 1, "seed of the workload")
	flag.StringVar(&b.dir, "dir", "", "`folder` that keeps the inputs between runs (default: a temporary one)")
	flag.BoolVar(&b.verify, "verify", true, "verify the graph after each load")
	rounds := flag.Int("rounds", 3, "how many times to run each scenario, in turn")
	pattern := flag.String("run", "^(importer|graphd|storage|sst)$", "`regexp` of the scenarios to run, among "+scenarioNames())
	chart := flag.String("chart", "", "also draw the ratios into this SVG `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, *pattern, *rounds)
	stop()
	b.results.print(os.Stdout)
	if err == nil && *chart != "" {
		err = os.WriteFile(*chart, b.results.chart(), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, pattern string, rounds int) (err error) {
	chosen, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "idemgraph-bench-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", b.dir+"/", "./cmd/idemgraph", "./bench/library")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, output)
	}
	if b.cluster, err = nebulatest.Start(ctx, nebulatest.Options{Shipped: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.cluster.Close()) }()

	for range rounds {
		for _, s := range scenarios {
			if chosen.MatchString(s.name) {
				if err := b.runScenario(ctx, s); err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
			}
		}
	}
	return nil
}

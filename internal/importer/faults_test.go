package importer_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

var faultRows = flag.Int("fault-rows", 9000, "how many rows to load while servers and the command are killed")

// process returns a command in which the test binary stands for idemgraph.
func (s *site) process(name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), name, args...)
	command.Env = append(os.Environ(), asCommand+"=1")
	return command
}

func TestFaults(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{MetadFlags: patientMetad})
	graphd, storaged := cluster.Graphd[0], cluster.Storaged[0]
	for _, fault := range []struct {
		name string
		// strike returns the command that is to finish the load.
		strike func(s *site, running *exec.Cmd) *exec.Cmd
	}{
		{"F3 graphd restarts", func(s *site, running *exec.Cmd) *exec.Cmd {
			servertest.Must(s.T, graphd.Restart(s.Context()))
			return running
		}},
		{"R1 storaged restarts", func(s *site, running *exec.Cmd) *exec.Cmd {
			servertest.Must(s.T, storaged.Restart(s.Context()))
			return running
		}},
		{"R2 storaged is away", func(s *site, running *exec.Cmd) *exec.Cmd {
			storaged.Kill()
			time.Sleep(7 * time.Second)
			servertest.Must(s.T, storaged.Start(s.Context()))
			return running
		}},
		{"T19 killed and run again", func(s *site, running *exec.Cmd) *exec.Cmd {
			servertest.Must(s.T, running.Process.Kill())
			if running.Wait() == nil {
				s.Fatal("the load ended before it was killed")
			}
			again := s.process(running.Path, running.Args[1:]...)
			servertest.Must(s.T, again.Start())
			return again
		}},
	} {
		t.Run(fault.name, func(t *testing.T) {
			s := newSite(t, cluster)
			s.write("a.csv", repeated("%04d,%[1]d\n", *faultRows, -1))
			config := s.config(s.creating(stringIDs, "CREATE TAG IF NOT EXISTS T(v int)"), tagOf("INT", ""))
			running := s.process(os.Args[0], "-c", config, "--rate", fmt.Sprint(*faultRows/3), "--batch", fmt.Sprint(*faultRows/100))
			running.Stderr = t.Output()
			servertest.Must(t, running.Start())
			s.awaitSomeRow()
			servertest.Must(t, fault.strike(s, running).Wait())
			checkLines(t, sorted(s.graph()), sorted(repeated(numberedRow, *faultRows, -1)))
		})
	}
}

// awaitSomeRow returns soon after the first rows of T have landed.
func (s *site) awaitSomeRow() {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		found, _ := s.cluster.Query(s.space.Name, "FETCH PROP ON T "+repeated(`"%04d", `, 100, -1)+`"" YIELD T.v`)
		if len(found) > 0 {
			return
		}
	}
	s.Fatal("no row has landed")
}

package faults

import (
	"os"
	"syscall"
	"testing"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestAnInterruptWindsDown(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		for version, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
			p := s.applySlowly(version, "--rate", "10")
			p.signal(sig)
			sent := p.exits(cli.ExitInterrupted, "running it again continues").report().Sent
			if s.writer() != "" {
				t.Errorf("after %v the state says that the run is under way", sig)
			}
			planned := p.report().Changes()
			if rest := s.load(version).report().Changes(); version == 0 && sent+rest != planned {
				t.Errorf("of %d changes %d were sent before %v and %d after it", planned, sent, sig, rest)
			}
		}
	})
}

func TestASecondInterruptStopsAtOnce(t *testing.T) {
	t.Parallel()
	s := onNebula(t)
	far, proxy := s.behindProxy(nebulatest.Shared(t), stallAll("INSERT EDGE"))
	p := far.apply(0)
	proxy.awaitStall(t)
	eventually(t, "the run ends", func() bool {
		p.signal(os.Interrupt)
		return !p.running()
	})
	// A run that winds down waits for its requests, and then prints its report.
	if p.exits(cli.ExitInterrupted); p.stdout.Len() > 0 {
		t.Errorf("the run wound down:\n%s", p.output())
	}
	proxy.release()
	s.load(1)
}

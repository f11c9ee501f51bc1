package faults

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

func TestKillsOnSQLite(t *testing.T) {
	t.Parallel()
	killAtRandom(t, onSQLite(t), *sqliteKills)
}

var briefSessions = []string{"--session_idle_timeout_secs=3", "--session_reclaim_interval_secs=1"}

func TestKillsOnNebula(t *testing.T) {
	t.Parallel()
	// The sessions of killed runs would pile up until nobody could log in.
	cluster := nebulatest.New(t, nebulatest.Options{GraphdFlags: briefSessions})
	for _, via := range open.Vias {
		t.Run(via, func(t *testing.T) {
			t.Parallel()
			killAtRandom(t, onCluster(t, cluster, via), *nebulaKills)
		})
	}
}

// killAtRandom kills one run or several in a row, each with its own input, and
// then lets one finish. A third of those load what the graph held before.
func killAtRandom(t *testing.T, s *site, kills int) {
	random := newRandom()
	anyVersion := func() int { return random.IntN(4 + kills/20) }
	var done, midWrite, losses, checks int
	loseStateMaybe := func() {
		if random.IntN(5) == 0 {
			must(t, os.RemoveAll(s.state))
			losses++
		}
	}
	fromStart, fromFirstWrite := &fuse{span: time.Second / 4}, &fuse{span: time.Second / 4}
	for s.load(0); done < kills; checks++ {
		version := s.version
		for range min(1+random.IntN(3), kills-done) {
			loseStateMaybe()
			earlier := s.writer()
			writing := func() bool { return s.writer() != "" && s.writer() != earlier }
			// Small batches give a kill many places to fall.
			p, f := s.apply(anyVersion(), "--batch", "4"), fromStart
			if random.IntN(4) > 0 {
				eventually(t, "the run writes", func() bool { return writing() || !p.running() })
				f = fromFirstWrite
			}
			if !f.kills(p, random) {
				continue
			}
			if done++; writing() {
				midWrite++
			}
		}
		if loseStateMaybe(); random.IntN(3) > 0 {
			version = anyVersion()
		}
		s.load(version)
	}
	t.Logf("%d kills, %d of them while writing; state lost %d times; %d graphs checked", done, midWrite, losses, checks)
}

// fuse kills a run at a random moment of a span, which comes to be a little
// longer than a run however busy the machine is.
type fuse struct{ span time.Duration }

func (f *fuse) kills(p *process, random *rand.Rand) bool {
	if !p.running() {
		p.exits(cli.ExitDone)
		return false
	}
	select {
	case <-time.After(time.Duration(random.Int64N(int64(f.span)))):
		p.signal(os.Kill)
	case <-p.ended:
	}
	if p.wait() == killed {
		f.span += f.span / 8
		return true
	}
	p.exits(cli.ExitDone)
	f.span -= f.span / 3
	return false
}

func TestDyingInBLeavesNoTraceInA(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		s.load(0)
		for _, stateIsLost := range []bool{false, true} {
			p := s.applySlowly(1, "--rate", "20")
			for a := s.cleanLoad(0); lacking(s.peek(), a) == ""; {
				s.awaitWriting(p)
			}
			p.signal(os.Kill)
			if p.exits(killed); stateIsLost {
				must(t, os.RemoveAll(s.state))
			}
			s.load(0)
		}
	})
}

func TestWhatLandsLateIsUndone(t *testing.T) {
	t.Parallel()
	s := onNebula(t)
	s.load(0)
	for i, statement := range []string{"INSERT EDGE `VISIBLE_TO`", "INSERT VERTEX `Message`", "DELETE EDGE", "DELETE TAG `Ticket`"} {
		far, proxy := s.behindProxy(nebulatest.Shared(t), stallAll(statement))
		p := far.apply(1)
		proxy.awaitStall(t)
		p.signal(os.Kill)
		if p.exits(killed); i%2 == 1 {
			must(t, os.RemoveAll(s.state))
		}
		s.apply(0).exits(cli.ExitDone)
		if proxy.release(); slices.Equal(s.peek(), s.cleanLoad(0)) {
			t.Errorf("%s did not land", statement)
		}
		s.load(0)
	}
}

func TestAResumedRunResendsLittle(t *testing.T) {
	const (
		rate, batch, workers = 200, 10, 2
		// A checkpoint is made at least every two seconds.
		mostResent = 2*rate + 2*batch*workers
	)
	onBoth(t, func(t *testing.T, s *site) {
		s.count = 180
		all := len(s.cleanLoad(0))
		p := s.applySlowly(0, "--rate", strconv.Itoa(rate), "--batch", strconv.Itoa(batch), "--workers", strconv.Itoa(workers))
		for len(s.peek()) < 2*mostResent {
			s.awaitWriting(p)
			time.Sleep(time.Second / 4)
		}
		p.signal(os.Kill)
		p.exits(killed)
		stored := len(s.peek())
		resent := int(s.load(0).report().Sent) - (all - stored)
		if t.Logf("%d of %d rows were stored, and %d of those were sent again", stored, all, resent); resent > mostResent {
			t.Errorf("want at most %d sent again", mostResent)
		}
	})
}

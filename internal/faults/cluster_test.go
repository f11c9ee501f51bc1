//go:build unix

package faults

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

// TestClusterFaults does one thing after another to a cluster with three
// replicas, while a job runs on each way into it.
func TestClusterFaults(t *testing.T) {
	t.Parallel()
	c := &loadedCluster{Cluster: nebulatest.New(t, nebulatest.Options{
		Storaged: 3, Graphd: 2, GraphdFlags: briefSessions, StoragedFlags: []string{"--raft_heartbeat_interval_secs=2"},
	})}
	var first []*process
	for _, via := range open.Vias {
		s := onCluster(t, c.Cluster, via)
		c.sites, first = append(c.sites, s), append(first, s.apply(0))
	}
	c.finish(first)

	for _, fault := range []struct {
		name  string
		cause func(*testing.T)
	}{
		{"a graphd dies", c.killGraphd},
		{"a leader dies", c.killLeader},
		{"metad restarts", c.restartMetad},
		{"the sessions expire", c.expireSessions},
		{"connections fail", c.breakConnections},
		{"an outage lasts", c.outlastPatience},
	} {
		passed := t.Run(fault.name, func(t *testing.T) {
			for _, s := range c.sites {
				s.t = t
			}
			fault.cause(t)
		})
		if !passed {
			break // The cluster may be in any state.
		}
	}
}

// loadedCluster has a site for each of open.Vias, in that order.
type loadedCluster struct {
	*nebulatest.Cluster
	sites []*site
}

// strike starts the next version on each site, and calls fault while all write.
func (c *loadedCluster) strike(t *testing.T, fault func(), flags ...string) (runs []*process) {
	t.Helper()
	for _, s := range c.sites {
		runs = append(runs, s.apply(s.version+1, slices.Concat(slowly, flags)...))
	}
	// Each run is held, so that none is over before the slowest has begun.
	held := map[*site]bool{}
	eventually(t, "every run writes", func() bool {
		for i, s := range c.sites {
			if !held[s] && s.isWriting(runs[i]) {
				runs[i].signal(syscall.SIGSTOP)
				held[s] = true
			}
		}
		return len(held) == len(runs)
	})
	fault()
	for _, p := range runs {
		p.signal(syscall.SIGCONT)
	}
	return runs
}

func (c *loadedCluster) finish(runs []*process) {
	for i, p := range runs {
		p.t.Helper()
		p.exits(cli.ExitDone)
		c.sites[i].isExact()
	}
}

func (c *loadedCluster) killGraphd(t *testing.T) {
	runs := c.strike(t, c.Graphd[1].Kill)
	c.finish(runs)
	must(t, c.Graphd[1].Start(t.Context()))
}

func (c *loadedCluster) killLeader(t *testing.T) {
	// Mostly one storaged leads a partition of every site. If not, several die in turn.
	var victims []*nebulatest.Daemon
	for _, s := range c.sites {
		leaders := c.leadersOf(s)
		if !slices.ContainsFunc(leaders, func(d *nebulatest.Daemon) bool { return slices.Contains(victims, d) }) {
			victims = append(victims, leaders[0])
		}
	}
	for _, victim := range victims {
		runs := c.strike(t, victim.Kill)
		// Only sst needs every replica.
		runs[0].exits(cli.ExitDone)
		runs[1].exits(cli.ExitDone)
		must(t, victim.Start(t.Context()))
		c.finish(runs)
	}
}

func (c *loadedCluster) leadersOf(s *site) (leaders []*nebulatest.Daemon) {
	eventually(s.t, "metad knows a leader", func() bool {
		parts := s.space.Query("SHOW PARTS")
		for _, d := range c.Storaged {
			if slices.ContainsFunc(parts, func(part []string) bool { return part[1] == d.Addr }) {
				leaders = append(leaders, d)
			}
		}
		return len(leaders) > 0
	})
	return leaders
}

func (c *loadedCluster) restartMetad(t *testing.T) {
	runs := c.strike(t, c.Metad.Kill)
	must(t, c.Metad.Start(t.Context()))
	c.finish(runs)
}

func (c *loadedCluster) expireSessions(t *testing.T) {
	c.finish(c.strike(t, func() {
		eventually(t, "only the session that asks is left", func() bool {
			time.Sleep(time.Second / 4)
			sessions, err := c.Query("", "SHOW SESSIONS")
			return err == nil && len(sessions) == 1
		})
	}))
}

func (c *loadedCluster) breakConnections(t *testing.T) {
	s := c.sites[0]
	fates := []fate{pass, cut, pass, loseReply, delay, pass, pass}
	far, proxy := s.behindProxy(c.Cluster, func(write int64, _ string) fate {
		if write == 10 || write == 30 {
			return stall
		}
		return fates[write%int64(len(fates))]
	})
	// This is how long a request may stall.
	far.target += "?timeout=2s"
	s.version++
	if far.apply(s.version, "--batch", "8").exits(cli.ExitDone); proxy.stalls.Load() != 2 {
		t.Fatalf("%d requests were stalled, want 2", proxy.stalls.Load())
	}
	s.isExact()
}

func (c *loadedCluster) outlastPatience(t *testing.T) {
	majority := c.Storaged[:2]
	runs := c.strike(t, func() {
		for _, d := range majority {
			d.Kill()
		}
	}, "--timeout", "2s")
	for _, p := range runs {
		p.exits(cli.ExitFailed, "running again continues")
	}
	for _, d := range majority {
		must(t, d.Start(t.Context()))
	}
	for i, s := range c.sites {
		runs[i] = s.apply(s.version)
	}
	c.finish(runs)
}

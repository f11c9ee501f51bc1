package nebula

import (
	"errors"
	"testing"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestScriptKeepsItsSessionToItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	const insert = `INSERT VERTEX thing(n) VALUES "a":(1)`
	must(t, f.tgt.Script(t.Context(), func(run func(string) error) error {
		if err := run(insert); !says(err, spaceLost) {
			t.Errorf("with no space chosen got %v", err)
		}
		return errors.Join(run("USE "+f.space.Name), run(insert))
	}))
	f.holds(thing, change("a", null, num(1)))
}

func TestScriptLeavesIndexesReady(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	script := func(statement string) {
		t.Helper()
		must(t, f.tgt.Script(t.Context(), func(run func(string) error) error { return run("USE " + f.space.Name + "; " + statement) }))
	}
	const lookup = "LOOKUP ON thing WHERE thing.n == 1 YIELD id(vertex)"
	f.write(thing, target.Put, change("early", null, num(1)))
	script("create tag index by_n on thing(n)")
	f.write(thing, target.Put, change("late", null, num(1)))
	f.answers(lookup, "late")
	script("REBUILD TAG INDEX by_n;")
	f.answers(lookup, "early", "late")
}

func TestScriptLogsInAgainOnlyBeforeItHasBegun(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{GraphdFlags: shortSessions})
	expire := func() {
		eventually(t, "the sessions expire", func() bool {
			sessions, err := cluster.Query("", "SHOW SESSIONS")
			return err == nil && len(sessions) == 1
		})
	}
	must(t, open(t, cluster.URL("unused")).Script(t.Context(), func(run func(string) error) error {
		expire()
		wantClass(t, run("YIELD 1"), target.Transient)
		must(t, run("YIELD 1"))
		expire()
		wantClass(t, run("YIELD 1"), target.Transient)
		wantClass(t, run("YIELD 1"), target.Fatal)
		return nil
	}))
}

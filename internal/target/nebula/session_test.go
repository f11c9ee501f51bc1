package nebula

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestTLSAndRoles(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{TLS: true, Auth: true})
	f := newFixture(t, cluster)
	plain, _, _ := strings.Cut(f.space.URL, "?")
	_, err := tryOpen(t, plain+"?tls=true")
	wantRefusal(t, err, "ca=FILE")
	open(t, plain+"?tls=skip-verify")
	if _, err := tryOpen(t, plain); err == nil || !strings.Contains(err.Error(), "tls=") {
		t.Errorf("without TLS got %v, want a hint", err)
	}

	for _, user := range []string{nebulatest.User, "nobody"} {
		_, err = tryOpen(t, cluster.URLAs(user, "secret", f.space.Name))
		if wantRefusal(t, err, user); strings.Contains(err.Error(), "secret") {
			t.Errorf("%q shows the password", err)
		}
	}

	for _, role := range []string{"USER", "GUEST"} {
		f.space.Query(fmt.Sprintf(`CREATE USER a_%[1]s WITH PASSWORD "p@ss/word"; GRANT ROLE %[1]s ON %[2]s TO a_%[1]s`, role, f.space.Name))
	}
	f.space.AwaitHeartbeats()
	as := func(role, space string) fixture {
		return fixture{t, open(t, cluster.URLAs("a_"+role, "p@ss/word", space)), f.space}
	}
	labels := []*model.Label{thing, link}
	user := as("USER", f.space.Name)
	must(t, user.tgt.Prepare(t.Context(), textIDs, labels))
	must(t, user.tgt.CheckMayWrite(t.Context()))
	user.write(thing, target.Put, change("a"))
	counts, err := user.tgt.Count(t.Context(), labels)
	if must(t, err); !maps.Equal(counts, map[string]int64{"thing": 1, "link": 0}) {
		t.Errorf("counts are %v", counts)
	}
	f.index(thing, "n", "")
	user.faults(thing, true, "thing_n a: a missing entry, mended true")
	wider := &model.Label{Name: thing.Name, Columns: []model.Column{{Name: "extra", Type: model.Type{Kind: model.JSON}}}}
	wantRefusal(t, user.tgt.Prepare(t.Context(), textIDs, []*model.Label{wider, {Name: "new", Edge: true}}),
		"ALTER TAG `thing` ADD (`extra` string NULL);\n  CREATE EDGE IF NOT EXISTS `new`();")
	wantRefusal(t, as("USER", "other").tgt.Prepare(t.Context(), textIDs, labels), "CREATE SPACE IF NOT EXISTS `other`", "CREATE TAG", "GRANT")

	guest := as("GUEST", f.space.Name)
	_, err = guest.tgt.Describe(t.Context())
	must(t, err)
	wantRefusal(t, guest.tgt.CheckMayWrite(t.Context()), "No permission")
	wantRefusal(t, guest.try(thing, target.Put, change("b")), "No permission")
	guest.holds(thing, change("a"))
}

func TestSessionsSurviveFaults(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{Graphd: 2, MetadFlags: []string{"--expired_time_factor=5"}})
	f := newFixture(t, cluster)
	var written []target.Change
	// write retries as the engine does, and returns the worst failure on the way.
	write := func(id string) target.Class {
		t.Helper()
		written = append(written, change(id))
		worst := target.Fatal
		_, err := target.Retry{}.Do(t.Context(), func() error {
			err := f.try(thing, target.Put, change(id))
			worst = max(worst, target.Classify(err))
			return err
		})
		must(t, err)
		return worst
	}
	sessions := func() int { return len(f.space.Query("SHOW SESSIONS")) - 1 }

	for _, graphd := range cluster.Graphd {
		must(t, graphd.Restart(t.Context()))
	}
	if got := write("restarted"); got != target.Unanswered && got != target.Transient {
		t.Errorf("a restart gave class %d", got)
	}

	cluster.Graphd[0].Kill()
	write("one host down")
	must(t, open(t, f.space.URL).Close())
	must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{thing, {Name: "later"}}))

	cluster.Metad.Kill()
	_, err := f.tgt.Describe(t.Context())
	wantClass(t, err, target.Transient)
	must(t, cluster.Metad.Start(t.Context()))
	_, err = target.WithRetry(f.tgt, target.Retry{}).Describe(t.Context())
	must(t, err)

	cluster.Storaged[0].Kill()
	wantClass(t, f.try(thing, target.Put, change("storaged down")), target.Unanswered)
	eventually(t, "the host is offline", func() bool {
		_, offline, err := f.tgt.StorageHosts(t.Context())
		return err == nil && len(offline) > 0
	})
	if _, err := f.tgt.Count(t.Context(), nil); err == nil || !strings.Contains(err.Error(), cluster.Storaged[0].Addr) {
		t.Errorf("Count gave %v, want the host that is offline", err)
	}
	another := open(t, cluster.URL("another"))
	wantClass(t, another.Prepare(t.Context(), textIDs, nil), target.Transient)
	must(t, another.Close())
	must(t, cluster.Storaged[0].Start(t.Context()))
	write("storaged down")
	must(t, f.tgt.Prepare(t.Context(), textIDs, []*model.Label{thing})) // Every partition has a leader again.
	f.holds(thing, written...)

	// Close also ends the sessions whose connections were lost.
	must(t, f.tgt.Close())
	eventually(t, "all sessions end", func() bool { return sessions() == 0 })
}

var shortSessions = []string{"--session_idle_timeout_secs=2", "--session_reclaim_interval_secs=1"}

func TestAnExpiredSessionIsReplaced(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{GraphdFlags: shortSessions})
	f := newFixture(t, cluster)
	eventually(t, "the session expires", func() bool { return len(f.space.Query("SHOW SESSIONS")) == 1 })
	wantClass(t, f.try(thing, target.Put, change("lost")), target.Transient)
	f.write(thing, target.Put, change("kept"))
	f.holds(thing, change("kept"))
}

func TestLostConnectionsDoNotUseUpTheSessions(t *testing.T) {
	t.Parallel()
	const limit = 5
	cluster := nebulatest.New(t, nebulatest.Options{GraphdFlags: []string{fmt.Sprint("--max_sessions_per_ip_per_user=", limit)}})
	url := cluster.URL(cluster.SpaceName())
	tgt := open(t, url)
	for range 2 * limit {
		tgt.pool.idle[0].hangUp()
		_, err := target.WithRetry(tgt, target.Retry{Patience: 10 * time.Second}).Describe(t.Context())
		must(t, err)
	}

	var err error
	for range limit + 1 {
		_, err = tryOpen(t, url)
	}
	if wantClass(t, err, target.Transient); !strings.Contains(fmt.Sprint(err), "KILL SESSION") {
		t.Errorf("%v names no cure", err)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	must(t, await(t.Context(), func() error {
		if happened() {
			return nil
		}
		return transient("still waiting until %s", what)
	}))
}

func TestCancellingEndsARunningRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The answer is far larger than any buffer on its way.
	err := f.tgt.run(ctx, anyHost, &request{text: []byte("UNWIND range(1, 500000) AS n RETURN n"), writes: true, row: func([]model.Value) error {
		cancel()
		return nil
	}})
	if wantClass(t, err, target.Unanswered); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	f.write(thing, target.Put, change("after"))
	f.holds(thing, change("after"))
}

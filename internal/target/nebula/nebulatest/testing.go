package nebulatest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
)

var shared struct {
	once    sync.Once
	cluster *Cluster
	err     error
}

// Shared returns the test binary's default cluster, starting it on first use,
// and skips the test if NebulaGraph is not installed. Tests must leave its
// daemons alone, and TestMain must call Main or CloseShared.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	shared.once.Do(func() { shared.cluster, shared.err = Start(context.Background(), Options{}) })
	checkStart(t, shared.err)
	return shared.cluster
}

// CloseShared closes the Shared cluster, if it was started.
func CloseShared() error {
	if shared.cluster == nil {
		return nil
	}
	return shared.cluster.Close()
}

// Main runs the tests, closes the Shared cluster and exits.
func Main(m *testing.M) {
	code := m.Run()
	if err := CloseShared(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// New starts a cluster that lasts as long as the test, which is skipped if
// NebulaGraph is not installed.
func New(t testing.TB, opts Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), opts)
	checkStart(t, err)
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func checkStart(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Space is a graph space that belongs to one test.
type Space struct {
	Name, URL string

	cluster *Cluster
	t       testing.TB
}

// NewSpace returns an AbsentSpace that has been created, with a replica on each
// storaged (an odd number of them). vidType is "INT64" or, say, "FIXED_STRING(16)".
func (c *Cluster) NewSpace(t testing.TB, vidType string) *Space {
	t.Helper()
	s, replicas := c.AbsentSpace(t), (len(c.Storaged)-1)|1
	create := fmt.Sprintf("CREATE SPACE IF NOT EXISTS %s(partition_num=%d, replica_factor=%d, vid_type=%s)", s.Name, Partitions, replicas, vidType)
	if err := c.Await(t.Context(), "", create); err != nil {
		t.Fatal(err)
	}
	s.Await("YIELD 1")
	return s
}

// AbsentSpace reserves a space for the test to create, and drops it afterwards.
func (c *Cluster) AbsentSpace(t testing.TB) *Space {
	name := c.SpaceName()
	t.Cleanup(func() {
		// This only saves memory, and the test may have killed a daemon.
		if _, err := c.Query("", "DROP SPACE IF EXISTS "+name); err != nil {
			t.Log(err)
		}
	})
	return &Space{Name: name, URL: c.URL(name), cluster: c, t: t}
}

// Query is Cluster.Query in the space. An error fails the test.
func (s *Space) Query(statement string) [][]string {
	s.t.Helper()
	rows, err := s.cluster.Query(s.Name, statement)
	if err != nil {
		s.t.Fatal(err)
	}
	return rows
}

// Await is Cluster.Await in the space. An error fails the test.
func (s *Space) Await(statement string) {
	s.t.Helper()
	if err := s.cluster.Await(s.t.Context(), s.Name, statement); err != nil {
		s.t.Fatal(err)
	}
}

// AwaitHeartbeats returns once the first graphd and the leaders of the space know
// of every change so far to users, schemas and indexes. It adds tags to the space.
func (s *Space) AwaitHeartbeats() {
	s.t.Helper()
	// A daemon fetches users before tags, so the fetch that brings the first tag may
	// have missed one. That which brings the second began later.
	for range 2 {
		tag := fmt.Sprint("later_", s.cluster.names.Add(1))
		s.Query("CREATE TAG " + tag + "()")
		s.Await("MATCH (v:" + tag + ") RETURN 1 LIMIT 1")
	}
}

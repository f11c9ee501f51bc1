package nebula

import (
	"flag"
	"testing"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for heartbeats, so more can run than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	nebulatest.Main(m)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.Shared(t)
	targettest.Run(t, func(t *testing.T) target.Target { return open(t, cluster.AbsentSpace(t).URL) })
}

// The zone is not a whole number of hours, the request limit is an eighth of
// the usual one, and storaged applies LIMIT to all its partitions together.
func TestConformanceOnAnUnusualServer(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.New(t, nebulatest.Options{
		TLS: true, Auth: true, Zone: "UTC+05:45", Graphd: 2,
		GraphdFlags:   []string{"--max_allowed_query_size=524288", "--disable_octal_escape_char=true"},
		StoragedFlags: []string{"--query_concurrently=false"},
	})
	targettest.Run(t, func(t *testing.T) target.Target { return open(t, cluster.AbsentSpace(t).URL) })
}

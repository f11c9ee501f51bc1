package nebula

import (
	"testing"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
	"github.com/idemgraph/idemgraph/internal/target/targettest"
)

func TestMain(m *testing.M) { nebulatest.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	cluster := nebulatest.Shared(t)
	targettest.Run(t, func(t *testing.T) target.Target { return open(t, cluster.AbsentSpace(t).URL) })
}

func open(t *testing.T, url string) *Target {
	t.Helper()
	config, err := ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	tgt, err := Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return tgt
}

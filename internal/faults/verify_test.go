package faults

import (
	"fmt"
	"testing"

	"github.com/idemgraph/idemgraph/internal/cli"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func partitionOf(id string) int {
	return nebula.Partition(model.Space{IDBytes: 16, Partitions: nebulatest.Partitions}, model.ID(id))
}

func TestVerifyMendsHalfEdges(t *testing.T) {
	t.Parallel()
	s := onNebula(t)
	s.load(0)
	var src, dst string
	for _, ends := range s.space.Query("MATCH ()-[e:BLOCKS]->() RETURN src(e), dst(e)") {
		if partitionOf(ends[0]) != partitionOf(ends[1]) {
			src, dst = ends[0], ends[1]
		}
	}
	// A bad row fails the share of a statement that goes to its partition.
	s.space.Query("ALTER EDGE BLOCKS ADD (n int8)")
	s.space.Await("GO FROM 'a' OVER BLOCKS YIELD BLOCKS.n")
	writeHalf := func(rank int, lostAt string) {
		statement := fmt.Sprintf("INSERT EDGE BLOCKS(n) VALUES %q->%q@%d:(NULL), %[4]q->%[4]q:(1000)", src, dst, rank, lostAt)
		if _, err := nebulatest.Shared(t).Query(s.space.Name, statement); err == nil {
			t.Fatal("the bad row was taken")
		}
	}
	for _, lostAt := range []string{src, dst} {
		for _, rank := range []int{0, 7} { // The source has only the first.
			s.space.Query(fmt.Sprintf("DELETE EDGE BLOCKS %q->%q@%d", src, dst, rank))
			writeHalf(rank, lostAt)
			if left := s.start("verify", "--json").exits(cli.ExitDifferences, src, dst).report().Differences.Left(); left != 1 {
				t.Errorf("one half edge makes %d differences", left)
			}
			s.start("verify", "--repair").exits(cli.ExitDone)
			for _, walk := range []string{"GO FROM %[1]q OVER BLOCKS", "GO FROM %[2]q OVER BLOCKS REVERSELY"} {
				ranks := s.space.Query(fmt.Sprintf(walk+" WHERE src(edge) == %[1]q AND dst(edge) == %[2]q YIELD rank(edge)", src, dst))
				if fmt.Sprint(ranks) != "[[0]]" {
					t.Errorf("after the repair of rank %d, %s finds the ranks %v", rank, walk, ranks)
				}
			}
		}
	}
}

func TestVerifyMendsAnIndexOrNamesTheCure(t *testing.T) {
	t.Parallel()
	s := onNebula(t)
	s.load(0)
	const create, lookup = "CREATE TAG INDEX by_body ON `Message`(body(8))", "LOOKUP ON `Message` YIELD id(vertex)"
	s.space.Query(create)
	s.space.Await(lookup)
	s.start("verify").exits(cli.ExitDifferences, "missing entry")
	s.start("verify", "--repair").exits(cli.ExitDone)
	s.isExact()

	row := s.space.Query(lookup + ", properties(vertex).body, properties(vertex).`public`")[0]
	overwrite := func(body string) {
		s.space.Query(fmt.Sprintf("INSERT VERTEX IGNORE_EXISTED_INDEX `Message`(body, `public`) VALUES %q:(%q, %s)", row[0], body, row[2]))
	}
	// The repair of the row makes its old entry right again.
	overwrite("edited")
	s.start("verify").exits(cli.ExitDifferences, row[0], "stale")
	s.start("verify", "--repair").exits(cli.ExitDone)
	s.isExact()

	// No write can remove an entry that has outlived its value.
	overwrite("edited")
	overwrite(row[1])
	s.start("verify", "--repair").exits(cli.ExitDifferences, row[0], "stale", "by_body", "drop")
}

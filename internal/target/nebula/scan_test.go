package nebula

import (
	"errors"
	"fmt"
	"testing"

	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/nebulatest"
)

func TestListingIsCutIntoSlicesAndBounded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	var vertices, edges []target.Change
	for n := range 200 {
		vertices = append(vertices, change(fmt.Sprint("v", n), null, num(n)))
		for _, form := range []string{"v%d>v0", "v%d>gone%[1]d", "gone%d>v%[1]d"} {
			edges = append(edges, change(fmt.Sprintf(form, n), null, num(n)))
		}
	}
	f.write(thing, target.Insert, vertices...)
	f.write(link, target.Insert, edges...)

	// The second sample is so thin that it finds nothing, and slices have to be halved.
	for _, sample := range []int{4, 1 << 30} {
		f.tgt.listing = listingLimits{vertices: 200, edges: 1000, sliceEdges: 40, sample: sample}
		f.holds(thing, vertices...)
		f.holds(link, edges...)

		f.tgt.listing = listingLimits{vertices: 199, edges: 599, sliceEdges: 40, sample: sample}
		_, err := f.scan(thing, 0)
		wantRefusal(t, err, "199", "--via storage")
		_, err = f.scan(link, 0)
		wantRefusal(t, err, "599", "--via storage")
	}
}

func TestEdgesBetweenNoVerticesAreCounted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	unlisted := func(limit int, reached ...target.Change) {
		t.Helper()
		got, err := f.scan(link, limit)
		sameLines(t, got, spell(link, reached...))
		if partial, ok := errors.AsType[*target.UnlistedError](err); !ok || partial.Rows != 2 {
			t.Errorf("got %v, want 2 unlisted rows", err)
		}
	}
	f.write(link, target.Insert, change("x>y"), change("y>z"))
	unlisted(1)

	// One edge that can be reached leads to all the edges of its source.
	reached := []target.Change{change("p>a"), change("p>q")}
	f.write(thing, target.Insert, change("a"))
	f.write(link, target.Insert, reached...)
	unlisted(0, reached...)
	unlisted(3, reached...)
}

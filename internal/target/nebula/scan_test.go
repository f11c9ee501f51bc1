package nebula

import (
	"fmt"
	"math"
	"testing"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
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
		f.tgt.limits = listingLimits{vertices: 200, edges: 1000, sliceEdges: 40, sample: sample}
		f.holds(thing, vertices...)
		f.holds(link, edges...)

		f.tgt.limits = listingLimits{vertices: 199, edges: 599, sliceEdges: 40, sample: sample}
		_, err := f.scan(thing)
		wantRefusal(t, err, "199", "--via storage")
		_, err = f.scan(link)
		wantRefusal(t, err, "599", "--via storage")
	}
}

func TestAColumnNamedLikeAKeyIsNeverRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	label := &model.Label{Name: "odd", Columns: []model.Column{{Name: "_src"}}}
	_, scanErr := f.scan(label)
	for _, err := range []error{
		scanErr, f.tgt.Get(t.Context(), label, []model.Key{change("a").Key}, nil),
		f.try(label, target.Patch, change("a", text("b"))), f.tgt.Prepare(t.Context(), textIDs, []*model.Label{label}),
	} {
		wantRefusal(t, err, "odd._src")
	}
}

func TestEdgesBetweenNoVerticesAreFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	var edges []target.Change
	for _, key := range []string{
		// These are connected with the vertex a, and in a ring.
		"p>a", "p>q", "q>r", "s>r", "x>y", "y>z", "z>x",
		// Each of these stands alone, some with a source that another starts with.
		">0", "ab>1", "abc>2", "abcd>3", "Zürich>4", "\xff\xff>5", "\x01\"\\\n>6", "loop>loop",
		"0123456789abcdef>7", "0123456789abcdee>8", "f9e8d7c6b5a40000>9", "f9e8d7c6b5a40xyz>10",
	} {
		edges = append(edges, change(key, null, num(len(edges))))
	}
	f.write(link, target.Insert, edges...)
	f.holds(link, edges...)
	f.write(thing, target.Insert, change("a"))
	f.holds(link, edges...)

	for _, scans := range []int{scansPerID - 1, 2 * scansPerID} {
		f.tgt.limits.searchRows = scans * (len(edges) + scanOverhead)
		_, err := f.scan(link)
		wantRefusal(t, err, "neither of whose ends is a vertex", "--via storage")
		if empty, err := f.tgt.Empty(t.Context(), link); empty || err != nil {
			t.Errorf("Empty gives %t, %v", empty, err)
		}
	}
}

func TestOneSpeltIDLeadsToItsSiblings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nebulatest.Shared(t))
	var edges []target.Change
	for letter := 'A'; letter <= 'Z'; letter++ {
		id, err := identity.NewNamespace("Airport", job.VIDHash, textIDs).AppendID(nil, fmt.Appendf(nil, "LK%c", letter))
		must(t, err)
		edges = append(edges, change(fmt.Sprintf("%s>%c", id, letter), null, null))
	}
	f.write(link, target.Insert, edges...)
	f.tgt.limits.searchRows = spellingCost(len(edges)) * 5 / 4
	f.holds(link, edges...)
}

func TestEdgesBetweenNoNumberedVerticesAreFound(t *testing.T) {
	t.Parallel()
	space := nebulatest.Shared(t).AbsentSpace(t)
	f := fixture{t, open(t, space.URL), space}
	must(t, f.tgt.Prepare(t.Context(), model.Space{IntIDs: true, Partitions: nebulatest.Partitions}, []*model.Label{link}))
	var edges []target.Change
	for i, source := range []int64{math.MinInt64, -guessCount, -1, 0, 1, guessCount, 0x1234_5678_9abc_def0, math.MaxInt64} {
		edge := change("", null, num(i))
		edge.Key = model.Key{Src: model.AppendIntID(nil, source), Dst: model.AppendIntID(nil, int64(100+i))}
		edges = append(edges, edge)
	}
	f.write(link, target.Insert, edges...)
	f.holds(link, edges...)
}

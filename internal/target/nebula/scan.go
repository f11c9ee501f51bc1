package nebula

import (
	"context"
	"fmt"
	"slices"

	"github.com/vesoft-inc/nebula-go/v3/nebula/graph"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// A listing has two steps. MATCH finds ids, and Get or Edges reads the rows, a
// few at a time. What MATCH can do without an index shapes the first step:
//
//   - It has no cursor, and graphd holds its whole result.
//   - storaged applies LIMIT to each partition, so graphd may hold that many rows
//     for every partition. PROFILE tells how many it got.
//   - It passes filters on to storaged for edges only. So edges are listed in
//     slices, by a hash of their source, and a tag in one request.
//   - Naming the label twice keeps it off the indexes, which may be incomplete.
//   - It drops an edge whose far end is no vertex. search.go finds those.

// listingLimits bound what a listing asks of graphd.
type listingLimits struct {
	// The most rows that a label may have.
	vertices, edges int
	// sliceEdges is how many edges one slice is meant to have.
	sliceEdges int
	// sample is the share of the edges, 1 in a power of two, from which their
	// number is estimated.
	sample int
	// searchRows is how many rows storaged may read in all, to find the edges that
	// MATCH drops.
	searchRows int
}

func (l listingLimits) rows(label *model.Label) int {
	if label.Edge {
		return l.edges
	}
	return l.vertices
}

var defaultListing = listingLimits{vertices: 4_000_000, edges: 16_000_000, sliceEdges: 1_200_000, sample: 1024, searchRows: 100_000_000}

// Scan implements target.Target. It refuses a label that is too large to list.
func (t *Target) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	l, err := t.list(ctx, label, visit)
	if err != nil {
		return err
	}
	if label.Edge {
		return l.edges(ctx)
	}
	return l.vertices(ctx)
}

// Empty implements target.Target.
func (t *Target) Empty(ctx context.Context, label *model.Label) (bool, error) {
	l, err := t.list(ctx, label, nil)
	if err != nil {
		return false, err
	}
	match := l.matchVertices()
	if label.Edge {
		match = l.matchEdges(target.Out)
	}
	found, err := l.profile(ctx, match+" RETURN 1 LIMIT 1", nil)
	return err == nil && found.scanned == 0, err
}

// listing is one run of Scan.
type listing struct {
	*Target
	ids   model.Space
	label *model.Label
	visit target.Visit
	// visited counts the edges visited, and degrees counts them by source.
	visited int
	degrees map[string]int
}

func (t *Target) list(ctx context.Context, label *model.Label, visit target.Visit) (*listing, error) {
	space, err := t.spaceFor(ctx, label)
	if err != nil {
		return nil, err
	}
	return &listing{Target: t, ids: space.Space, label: label, visit: visit, degrees: map[string]int{}}, nil
}

func (l *listing) matchVertices() string {
	return fmt.Sprintf("MATCH (v:%[1]s:%[1]s)", QuoteName(l.label.Name))
}

func (l *listing) vertices(ctx context.Context) error {
	match := l.matchVertices()
	if _, err := l.measure(ctx, match, l.limits.vertices, l.limits.vertices); err != nil {
		return err
	}
	keys := make([]model.Key, 0, target.ReadKeys)
	read := func() error {
		defer func() { keys = keys[:0] }()
		return l.Get(ctx, l.label, keys, l.visit)
	}
	listed := 0
	_, err := l.profile(ctx, fmt.Sprintf("%s RETURN id(v) LIMIT %d", match, l.limits.vertices+1), func(row []model.Value) error {
		if listed++; listed > l.limits.vertices {
			return l.tooLarge(l.limits.vertices)
		}
		if keys = append(keys, model.Key{Src: storedID(nil, l.ids, row[0])}); len(keys) == cap(keys) {
			return read()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return read()
}

// measure counts what match finds, and refuses the label if that is about ceiling
// or more, without making graphd hold more than that. The count is too low where
// storaged applies LIMIT to all of its partitions together.
func (l *listing) measure(ctx context.Context, match string, ceiling, stated int) (int, error) {
	share := ceiling/l.ids.Partitions + 1
	found, err := l.profile(ctx, fmt.Sprintf("%s RETURN 1 LIMIT %d", match, share), nil)
	if err == nil && found.scanned > ceiling {
		err = l.tooLarge(stated)
	}
	return found.scanned, err
}

func (l *listing) tooLarge(limit int) error {
	return model.Refusef("%s has more than %d rows, which is too many to list through graphd; use --via storage", l.label.Name, limit)
}

// profile is how many rows a MATCH had at two of its steps.
type profile struct {
	// scanned came from storaged, and kept are left once edges that end in no
	// vertex have been dropped.
	scanned, kept int
}

func (l *listing) profile(ctx context.Context, match string, row func([]model.Value) error) (profile, error) {
	r := &request{text: []byte("PROFILE " + match), row: row}
	if err := l.run(ctx, anyHost, r); err != nil {
		return profile{}, err
	}
	scan := "ScanVertices"
	if l.label.Edge {
		scan = "ScanEdges"
	}
	scanned, ok := rowsAt(r.plan, scan)
	if !ok {
		return profile{}, model.Refusef("this graphd cannot list %s (it needs enable_optimizer); use --via storage", l.label.Name)
	}
	kept, _ := rowsAt(r.plan, "AppendVertices")
	return profile{scanned, kept}, nil
}

func rowsAt(plan *graph.PlanDescription, step string) (rows int, ok bool) {
	if plan == nil {
		return 0, false
	}
	i := slices.IndexFunc(plan.PlanNodeDescs, func(node *graph.PlanNodeDescription) bool { return string(node.Name) == step })
	if i < 0 {
		return 0, false
	}
	for _, run := range plan.PlanNodeDescs[i].Profiles {
		rows += int(run.Rows)
	}
	return rows, true
}

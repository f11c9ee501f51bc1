package nebula

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Get implements target.Target.
func (t *Target) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	space, err := t.spaceFor(ctx, label)
	if err != nil {
		return err
	}
	keys = without(keys, func(key model.Key) bool { return CheckKey(space.Space, key, label.Edge) != nil })
	rows := rowReader{space: space.Space, label: label, visit: visit}
	l := list{head: "FETCH PROP ON " + QuoteName(label.Name) + " ", separator: ",", tail: yield(label), row: rows.read}
	return t.runList(ctx, l, len(keys), func(b []byte, i int) ([]byte, error) {
		return appendKey(b, space.Space, keys[i], label.Edge), nil
	})
}

// Edges implements target.Target.
func (t *Target) Edges(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	space, err := t.spaceFor(ctx, label)
	if err != nil {
		return err
	}
	if err := checkFollowable(label); err != nil {
		return err
	}
	if slices.ContainsFunc(label.Columns, func(c model.Column) bool { return strings.Contains(c.Name, ":") }) {
		return t.edgesByKey(ctx, label, ids, side, visit)
	}
	ids = without(ids, func(id model.ID) bool { return checkID(space.Space, id) != nil })
	over := " OVER " + QuoteName(label.Name)
	if side == target.In {
		over += " REVERSELY"
	}
	rows := rowReader{space: space.Space, label: label, visit: visit, reversed: side == target.In}
	l := list{head: "GO FROM ", separator: ",", tail: over + yield(label), row: rows.read}
	return t.runList(ctx, l, len(ids), func(b []byte, i int) ([]byte, error) {
		return appendID(b, space.Space, ids[i]), nil
	})
}

// spaceFor is Space, but first makes sure that it is safe to use the label.
func (t *Target) spaceFor(ctx context.Context, label *model.Label) (*Space, error) {
	if err := CheckColumns(label); err != nil {
		return nil, err
	}
	return t.Space(ctx)
}

// checkFollowable refuses an edge type that GO gives wrong answers for. On their way
// to graphd, the names of a type and of its props are joined by colons.
func checkFollowable(label *model.Label) error {
	if label.Edge && strings.Contains(label.Name, ":") {
		return model.Refusef("graphd cannot follow the edge type %q, since its name holds a colon: choose another name", label.Name)
	}
	return nil
}

// edgesByKey is Edges for a prop with a colon in its name, which makes GO shift its
// columns. FETCH reads only the half of an edge that is stored at its source.
func (t *Target) edgesByKey(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	var keys []model.Key
	err := t.Edges(ctx, &model.Label{Name: label.Name, Edge: true}, ids, side, func(key model.Key, _ model.Row) error {
		keys = append(keys, key.Clone())
		return nil
	})
	if err != nil {
		return err
	}
	return t.Get(ctx, label, keys, visit)
}

// without leaves out the keys that cannot exist, since one of them would fail
// the whole read. It does not change the caller's slice.
func without[K any](keys []K, impossible func(K) bool) []K {
	if slices.ContainsFunc(keys, impossible) {
		return slices.DeleteFunc(slices.Clone(keys), impossible)
	}
	return keys
}

// yield spells the clause that rowReader reads: the key, then the columns.
func yield(label *model.Label) string {
	name := QuoteName(label.Name)
	terms := []string{"id(vertex)"}
	switch {
	case label.Edge:
		// These cost graphd less than src(edge) and the like, which build the edge.
		terms = []string{name + "._src", name + "._dst", name + "._rank"}
	case len(label.Columns) == 0:
		terms = append(terms, "size(tags(vertex))")
	}
	return " YIELD " + strings.Join(append(terms, properties(label)...), ",")
}

// properties spells each column as label.column.
func properties(label *model.Label) []string {
	terms := make([]string, len(label.Columns))
	for i, column := range label.Columns {
		terms[i] = QuoteName(label.Name) + "." + QuoteName(column.Name)
	}
	return terms
}

// rowReader turns the rows of a result into keys and model rows.
type rowReader struct {
	space model.Space
	label *model.Label
	visit target.Visit
	// reversed is true for incoming sides, which are stored with their ends swapped.
	reversed bool

	src, dst model.ID
	row      model.Row
}

func (r *rowReader) read(values []model.Value) error {
	keyValues := 1
	if r.label.Edge {
		keyValues = 3
	}
	if len(values) < keyValues+len(r.label.Columns) {
		return fmt.Errorf("graphd sent a row of %s with only %d values", r.label.Name, len(values))
	}
	r.src = storedID(r.src, r.space, values[0])
	key, columns := model.Key{Src: r.src}, values[keyValues:]
	switch {
	case r.label.Edge:
		r.dst = storedID(r.dst, r.space, values[1])
		key.Dst, key.Rank = r.dst, values[2].Int
		if r.reversed {
			key.Src, key.Dst = key.Dst, key.Src
		}
	// A vertex that has only other tags still gives a row.
	case len(r.label.Columns) == 0:
		if values[1].Int == 0 {
			return nil
		}
	case columns[0].Form == model.Unset:
		return nil
	}
	r.row = r.row[:0].AppendAll(columns[:len(r.label.Columns)])
	return r.visit(key, r.row)
}

// storedID converts an id as the server sends it. It reuses the memory of
// id, and never returns nil: the empty string is an id too.
func storedID(id model.ID, space model.Space, v model.Value) model.ID {
	if id == nil {
		id = model.ID{}
	}
	if space.IntIDs {
		return model.AppendIntID(id[:0], v.Int)
	}
	return append(id[:0], v.Text...)
}

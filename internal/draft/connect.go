package draft

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/draft/profile"
)

// connect finds the files of edges, and the links of the others.
func (d *drafter) connect(ctx context.Context) error {
	found, err := d.findReferences(ctx)
	if err != nil {
		return err
	}
	// What may turn out to be edges cannot be pointed at.
	var joining []*table
	for _, t := range d.tables {
		e, err := t.findEnds(ctx, found)
		if err != nil {
			return err
		}
		if e != nil && !t.isNamedIn(found) {
			joining = append(joining, t)
		}
	}
	if err := d.findCompounds(ctx, joining); err != nil {
		return err
	}
	// An edge could not keep its link.
	joining = slices.DeleteFunc(joining, func(t *table) bool { return len(t.compounds) > 0 })
	for c, references := range found {
		found[c] = slices.DeleteFunc(references, func(r *reference) bool { return slices.Contains(joining, r.to) })
	}
	for _, t := range joining {
		if err := d.makeEdges(ctx, t, found); err != nil {
			return err
		}
	}

	columns, sites := d.sites()
	for _, c := range columns {
		t := sites[c].table
		if t.references == nil {
			t.references = map[*profile.Column]*reference{}
		}
		// Of two tables with the same keys, one links to the other.
		if i := slices.IndexFunc(found[c], func(r *reference) bool {
			back := r.to.references[r.to.key.single()]
			return r.evidence > byPlace && (c != t.key.single() || back == nil || back.to != t)
		}); i >= 0 {
			t.references[c] = found[c][i]
		}
	}
	return nil
}

// isNamedIn reports whether other records name the table's own id.
func (t *table) isNamedIn(found map[*profile.Column][]*reference) bool {
	for c, references := range found {
		if slices.ContainsFunc(references, func(r *reference) bool { return r.to == t && mentions(wordsOf(c), t.words) }) {
			return true
		}
	}
	return false
}

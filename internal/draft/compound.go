package draft

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/draft/profile"
)

// compound is the columns that together hold the keys of a table, as the store and
// the number of an order do in its lines.
type compound struct {
	columns []*profile.Column
	to      *table
	// Of the rows that have all the columns, found are keys.
	rows, found int64
}

// findCompounds links each table to the vertices whose key columns it has too.
func (d *drafter) findCompounds(ctx context.Context, edges []*table) error {
	for i, to := range d.tables {
		key := to.key.columns
		if len(key) < 2 || slices.Contains(edges, to) || !slices.ContainsFunc(key, isID) {
			continue
		}
		for j, from := range d.tables {
			c := compound{columns: from.namedLike(key, to.words), to: to}
			// Of two tables with the same key, the later links to the earlier.
			if c.columns == nil || j <= i && len(from.key.columns) == len(key) && !slices.ContainsFunc(c.columns, from.key.lacks) {
				continue
			}
			overlap, err := profile.AllIn(ctx, c.columns, key)
			if err != nil {
				return err
			}
			if c.rows, err = from.Complete(c.columns); err != nil {
				return err
			}
			if c.found = overlap.Rows; c.found > 0 && float64(c.found) >= hintedShare*float64(c.rows) {
				from.compounds = append(from.compounds, c)
			}
		}
	}
	return nil
}

func (k key) lacks(c *profile.Column) bool { return !slices.Contains(k.columns, c) }

// namedLike returns a column for each part of a thing's key, or nil. It has the
// part's name, perhaps after the thing's.
func (t *table) namedLike(key []*profile.Column, thing []string) (columns []*profile.Column) {
	for _, part := range key {
		named := func(words []string) int {
			return slices.IndexFunc(t.Columns, func(c *profile.Column) bool { return len(words) > 0 && slices.Equal(wordsOf(c), words) })
		}
		i := named(slices.Concat(singular(thing), wordsOf(part)))
		if i < 0 {
			i = named(wordsOf(part))
		}
		if i < 0 || slices.Contains(columns, t.Columns[i]) || !part.Comparable() || !t.Columns[i].Comparable() || t.Columns[i].Nested() {
			return nil
		}
		columns = append(columns, t.Columns[i])
	}
	return columns
}

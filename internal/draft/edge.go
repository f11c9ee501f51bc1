package draft

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/draft/profile"
	"github.com/idemgraph/idemgraph/internal/model"
)

// ends are the two columns that make a table a file of edges. A reference to no
// table names vertices that no source has.
type ends struct {
	from, to *reference
	// parallel is true if rows may share both ends. The table's key then tells
	// them apart.
	parallel bool
	// open counts the rows that lack an end.
	open int64
}

var edgeAttempts = []attempt{
	{1, ownID, numbering}, {2, ownID, numbering}, {3, ownID, numbering}, {1, quantity, quantity}, {2, quantity, quantity},
}

// makeEdges settles the ends of a table, if it still has two, and their key.
func (d *drafter) makeEdges(ctx context.Context, t *table, found map[*profile.Column][]*reference) (err error) {
	if t.ends, err = t.findEnds(ctx, found); t.ends == nil || err != nil {
		return err
	}
	if from, to := t.ends.from, t.ends.to; (from.byHandle() || to.byHandle()) && from.missing()+to.missing() > 0 {
		// An edge that looks one end up cannot make stubs for the other, but a link can.
		t.ends = nil
		return nil
	}
	pair := []*profile.Column{t.ends.from.column, t.ends.to.column}
	complete, err := t.Complete(pair)
	if err != nil {
		return err
	}
	t.ends.open = t.Rows - complete
	s := d.newKeySearch(t, pair...)
	// An edge with an id keeps it, since later rows may share their ends.
	if own := t.key.single(); own != nil && s.fitness[own] == ownID && !slices.Contains(pair, own) {
		t.ends.parallel = true
		return nil
	}
	// The search for a vertex's key may have tried the pair already.
	unique := slices.Equal(t.key.columns, pair)
	if !unique {
		unique, err = s.identifies(ctx)
	}
	if t.key = (key{}); unique || err != nil {
		return err
	}
	t.ends.parallel = true
	t.key.columns, err = s.find(ctx, edgeAttempts)
	return err
}

// findEnds returns nil for a table of vertices.
func (t *table) findEnds(ctx context.Context, found map[*profile.Column][]*reference) (*ends, error) {
	best := func(c *profile.Column) *reference {
		if i := slices.IndexFunc(found[c], func(r *reference) bool { return r.to != t }); i >= 0 {
			return found[c][i]
		}
		return &reference{column: c}
	}
	var known []*reference
	for _, c := range t.Columns {
		// A reference that is often empty is a link, since an edge would lose the row.
		if r := best(c); r.to != nil && r.evidence > byPlace && c.Empty() <= t.Rows/10 {
			known = append(known, r)
		}
	}
	own := t.key.single()
	identified := own != nil && (isOwnID(own, t.words) || (isID(own) || own == t.Columns[0]) && !isEndName(wordsOf(own)) &&
		(best(own).to == nil || best(own).evidence == byPlace && len(t.Columns) > 3))

	if from, to := t.namedEnds(); from != nil {
		if e := (&ends{from: best(from), to: best(to)}); e.known() || !identified && len(known) < 2 {
			return e.settled(found), nil
		}
	}
	if identified || len(t.Columns) < 2 {
		return nil, nil
	}
	// Of three references, two to the same table are the ends.
	for i, from := range known {
		for _, to := range known[i+1:] {
			if from.to == to.to && from.evidence == to.evidence || len(known) == 2 {
				return &ends{from: from, to: to}, nil
			}
		}
	}
	e := &ends{from: best(t.Columns[0]), to: best(t.Columns[1])}
	if e.known() && !e.isCoincidence() && len(known) < 2 && e.from.column.Empty()+e.to.column.Empty() == 0 {
		return e.settled(found), nil
	}
	if len(known) > 0 || !t.mayListEdges() {
		return nil, nil
	}
	shared, err := t.Columns[1].In(ctx, t.Columns[0])
	if shared.Rows == 0 {
		return nil, err
	}
	return &ends{from: &reference{column: t.Columns[0]}, to: &reference{column: t.Columns[1]}}, err
}

func (e *ends) known() bool { return e.from.to != nil && e.to.to != nil }

// isCoincidence is true of user_id beside film_id, if both only fit the films.
func (e *ends) isCoincidence() bool {
	strays := func(r, named *reference) bool {
		return r.to == named.to && named.evidence == byName && r.evidence == byPlace && isID(r.column)
	}
	return strays(e.from, e.to) || strays(e.to, e.from)
}

// settled gives ends whose names say little one table, if there is one for both.
func (e *ends) settled(found map[*profile.Column][]*reference) *ends {
	if e.from.evidence == byName || e.to.evidence == byName || !e.known() {
		return e
	}
	for _, from := range found[e.from.column] {
		for _, to := range found[e.to.column] {
			if from.to == to.to && from.found.Rows >= e.from.found.Rows && to.found.Rows >= e.to.found.Rows {
				return &ends{from: from, to: to}
			}
		}
	}
	return e
}

func mayHoldKeys(c *profile.Column) bool {
	typ := c.Type()
	return c.Filled >= c.Empty() && len(typ.Rivals) == 0 && (typ.Type.Kind == model.String || typ.Type.Kind == model.Int64)
}

// namedEnds returns two columns named like src and dst, or from_id and to_id.
func (t *table) namedEnds() (from, to *profile.Column) {
	without := func(c *profile.Column, v vocabulary) ([]string, bool) {
		words := wordsOf(c)
		// In valid_from, the word is no end's.
		if len(words) == 0 || !v.has(words[0]) || !mayHoldKeys(c) {
			return nil, false
		}
		return words[1:], len(words) > 1 && idWords.ends(words) || words[0] != "start" && !timeWords.ends(words)
	}
	for _, from := range t.Columns {
		fromRest, isFrom := without(from, fromWords)
		for i := 0; isFrom && i < len(t.Columns); i++ {
			if toRest, isTo := without(t.Columns[i], toWords); isTo && slices.Equal(fromRest, toRest) {
				return from, t.Columns[i]
			}
		}
	}
	return nil, nil
}

// mayListEdges reports whether the first two columns are alike in name and type.
func (t *table) mayListEdges() bool {
	a, b := t.Columns[0], t.Columns[1]
	return mayHoldKeys(a) && mayHoldKeys(b) && kindOf(a) == kindOf(b) && (slices.Equal(wordsOf(a), wordsOf(b)) || len(t.Columns) == 2)
}

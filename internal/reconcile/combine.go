package reconcile

import (
	"bytes"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// fate is what the stored row makes of a part.
type fate uint8

const (
	applies fate = iota
	// blanking applies, and stands for a record that a mirror no longer has.
	blanking
	// restoring applies to a withheld row that differs from it only in `public`.
	restoring
	// stale is older than what is stored.
	stale
	// buried is no newer than the key's tombstone.
	buried
	// frozen is stale, and `when` keeps its merges out too.
	frozen
	// declined is kept out by `write: create` or `when`.
	declined
	// unmatched is an update of a row that does not exist.
	unmatched
)

func (p *part) applied() bool { return p.fate <= restoring }

// outdated reports whether the graph knows a newer version than the part.
func (p *part) outdated() bool { return p.fate == stale || p.fate == buried || p.fate == frozen }

func (r *rule) mergeOf(column int) *mapping.Merge {
	for i := range r.Merges {
		if r.Merges[i].Column == column {
			return &r.Merges[i]
		}
	}
	return nil
}

// addWinner makes a part of the winner among rivals, which may be nil if it had none.
func (w *worker) addWinner(s *slot, winner *item, rivals []*item) {
	p := w.window.addPart(s, winner, &w.rules[winner.rule])
	if len(p.rule.Merges) == 0 || winner.kind != put {
		return
	}
	if rivals == nil {
		rivals = []*item{winner}
	}
	// What came before a delete went with it.
	var deletion *item
	for _, it := range rivals {
		if it.kind == remove && (deletion == nil || w.prevails(it, deletion)) {
			deletion = it
		}
	}
	for _, it := range rivals {
		if it.kind == put && (deletion == nil || w.prevails(it, deletion)) {
			p.steps = append(p.steps, it.row)
		}
	}
	slices.SortFunc(p.steps, func(a, b model.Row) int { return bytes.Compare(a, b) })
	p.steps = slices.CompactFunc(p.steps, func(a, b model.Row) bool { return bytes.Equal(a, b) })
	p.fold()
}

// fold sets each prop with `merge: max` or `min` to the extreme of the steps.
func (p *part) fold() {
	values := p.values.Values(nil, len(p.rule.label.Columns))
	for _, m := range p.rule.Merges {
		values[m.Column] = p.row.At(m.Column)
		for _, step := range p.steps {
			values[m.Column] = extreme(m.Op, values[m.Column], step.At(m.Column))
		}
	}
	p.values = model.Row(nil).AppendAll(values)
}

// extreme returns the higher or lower value, or a for a sum. Null never wins.
func extreme(op mapping.MergeOp, a, b model.Value) model.Value {
	if op != mapping.MergeAdd && b.Given() && (!a.Given() || (b.Compare(a) > 0) == (op == mapping.MergeMax)) {
		return b
	}
	return a
}

// combine returns the row that the parts which apply add up to.
func (l *label) combine(parts []part) model.Row {
	if len(parts) == 1 {
		return parts[0].values
	}
	values := make([]model.Value, len(l.Columns))
	for i := range parts {
		if p := &parts[i]; p.applied() {
			for column, v := range p.values.Values(nil, len(values)) {
				if m := p.rule.mergeOf(column); m != nil {
					v = extreme(m.Op, v, values[column])
				}
				if v.Form != model.Unset {
					values[column] = v
				}
			}
		}
	}
	return model.Row(nil).AppendAll(values)
}

// agrees reports whether writing row would leave stored as it is. With replace,
// the columns that row leaves unset must hold what it would reset them to.
func (l *label) agrees(row, stored model.Row, replace bool) bool {
	if bytes.Equal(row, stored) {
		return true
	}
	for i := range l.Columns {
		var want, have model.Value
		want, row = row.Next()
		have, stored = stored.Next()
		if want.Form == model.Unset && replace && have.Form != model.Unset {
			want = l.Columns[i].Omitted()
		}
		if want.Form != model.Unset && !want.Equal(have) {
			return false
		}
	}
	return true
}

// compareVersions orders two rows by the rule's `latest`.
func (r *rule) compareVersions(a, b model.Row) int {
	for _, column := range r.Latest {
		if order := a.At(column).Compare(b.At(column)); order != 0 {
			return order
		}
	}
	return 0
}

// fateOf says what a stored row makes of a part.
func (p *part) fateOf(stored model.Row) (fate, error) {
	rule := p.rule
	switch {
	case p.fate == blanking || p.fate == buried:
		return p.fate, nil
	case rule.compareVersions(p.values, stored) < 0 && !rule.versionless(p.item):
		if holds, err := rule.permits(stored); !holds {
			return frozen, err
		}
		return stale, nil
	case p.kind == put && p.isIn(stored):
		// The row may be this very record's, from a run that got no further.
		if p.fate == restoring {
			return restoring, nil
		}
		return applies, nil
	case p.kind == put && rule.Write == mapping.Create:
		return declined, nil
	}
	if holds, err := rule.permits(stored); !holds {
		return declined, err
	}
	return applies, nil
}

// isIn reports whether a stored row that is no newer than the part is as the part
// would leave it.
func (p *part) isIn(stored model.Row) bool {
	return !slices.ContainsFunc(p.rule.Columns, func(column int) bool {
		want, have := p.values.At(column), stored.At(column)
		if m := p.rule.mergeOf(column); m != nil {
			want = extreme(m.Op, have, want)
		}
		return want.Form != model.Unset && !want.Equal(have) && (p.fate != restoring || column != p.rule.label.Public)
	})
}

// permits reports whether `when` lets a stored row change.
func (r *rule) permits(stored model.Row) (bool, error) {
	if r.When == nil {
		return true, nil
	}
	holds, err := r.When.Holds(stored)
	return holds && err == nil, err
}

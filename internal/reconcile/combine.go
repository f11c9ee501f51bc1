package reconcile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// fate is what the stored row makes of a part.
type fate uint8

const (
	applies fate = iota
	// blanking applies, and stands for a record that a mirror no longer has.
	blanking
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

func (p *part) applied() bool { return p.fate <= blanking }

func (r *rule) mergeOf(column int) *mapping.Merge {
	for i := range r.Merges {
		if r.Merges[i].Column == column {
			return &r.Merges[i]
		}
	}
	return nil
}

// newPart makes a part of the winner among rivals, which may be nil if it had none.
func (w *worker) newPart(winner *item, rivals []*item) part {
	p := part{item: winner, rule: &w.rules[winner.rule], values: winner.row}
	if len(p.rule.Merges) == 0 || winner.kind != put {
		return p
	}
	if rivals == nil {
		rivals = []*item{winner}
	}
	// What came before a delete went with it.
	for _, deletion := range rivals {
		if deletion.kind == remove {
			rivals = slices.DeleteFunc(slices.Clone(rivals), func(it *item) bool {
				order, _ := w.rank(it, deletion)
				return order <= 0
			})
		}
	}
	for _, it := range rivals {
		if it.kind == put {
			p.steps = append(p.steps, it.row)
		}
	}
	slices.SortFunc(p.steps, func(a, b model.Row) int { return bytes.Compare(a, b) })
	p.steps = slices.CompactFunc(p.steps, func(a, b model.Row) bool { return bytes.Equal(a, b) })
	p.fold()
	return p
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
// the columns that row leaves unset must be null or have a default.
func (l *label) agrees(row, stored model.Row, replace bool) bool {
	if bytes.Equal(row, stored) {
		return true
	}
	for i := range l.Columns {
		var want, have model.Value
		want, row = row.Next()
		have, stored = stored.Next()
		if want.Form != model.Unset && !want.Equal(have) || want.Form == model.Unset && replace && have.Given() && !l.Columns[i].HasDefault {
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
	case p.kind == put && rule.label.agrees(p.values, stored, false):
		// The row may be this very record's, from a run that got no further.
		return applies, nil
	case p.kind == put && rule.Write == mapping.Create:
		return declined, nil
	}
	if holds, err := rule.permits(stored); !holds {
		return declined, err
	}
	return applies, nil
}

// permits reports whether `when` lets a stored row change.
func (r *rule) permits(stored model.Row) (bool, error) {
	if r.When == nil {
		return true, nil
	}
	holds, err := r.When.Holds(stored)
	return holds && err == nil, err
}

// mergeInto returns the change that the parts make to a stored row, which is nil
// if there is none. The change expects the columns that decided it to be as read.
func (l *label) mergeInto(parts []part, stored model.Row) (change target.Change, needed bool, err error) {
	before := stored.Values(nil, len(l.Columns))
	after, expect := make([]model.Value, len(before)), make([]model.Value, len(before))
	for i := range parts {
		p := &parts[i]
		for _, column := range p.rule.decidingColumns() {
			expect[column] = before[column]
		}
		fate := p.fate
		if stored != nil {
			if fate, err = p.fateOf(stored); err != nil {
				return change, false, err
			}
		}
		for column, v := range p.values.Values(nil, len(before)) {
			m, current := p.rule.mergeOf(column), after[column]
			if current.Form == model.Unset {
				current = before[column]
			}
			switch {
			case v.Form == model.Unset || fate > stale:
			case m == nil || fate == blanking:
				if fate != stale {
					after[column] = v
				}
			case m.Op != mapping.MergeAdd:
				after[column] = extreme(m.Op, current, v)
			default:
				if after[column], err = p.sum(column, current, stored); err != nil {
					return change, false, err
				}
			}
		}
	}
	change = target.Change{Row: model.Row(nil).AppendAll(after), Expect: model.Row(nil).AppendAll(expect)}
	return change, stored == nil || !l.agrees(change.Row, stored, false), nil
}

func (r *rule) decidingColumns() []int {
	columns := slices.Clone(r.Latest)
	for _, m := range r.Merges {
		columns = append(columns, m.Column)
	}
	if r.When != nil {
		columns = append(columns, r.When.Columns...)
	}
	return columns
}

// sum adds to total the steps that are newer than the stored row.
func (p *part) sum(column int, total model.Value, stored model.Row) (model.Value, error) {
	c := &p.rule.label.Columns[column]
	for _, step := range p.steps {
		v := step.At(column)
		switch {
		case !v.Given() || p.rule.compareVersions(step, stored) <= 0:
		case !total.Given():
			total = v
		case c.Type.Kind == model.Float:
			total = model.FloatValue(float64(float32(total.Float() + v.Float())))
		case v.Form == model.Real:
			total = model.FloatValue(total.Float() + v.Float())
		default:
			next := total.Int + v.Int
			if limit := intLimit(c.Type.Kind); (next > total.Int) != (v.Int > 0) || next > limit || next < -limit-1 {
				return total, fmt.Errorf("the sum in %s does not fit %v: widen the column", c.Name, c.Type)
			}
			total = model.IntValue(next)
		}
	}
	return total, nil
}

func intLimit(kind model.Kind) int64 {
	switch kind {
	case model.Int8:
		return math.MaxInt8
	case model.Int16:
		return math.MaxInt16
	case model.Int32:
		return math.MaxInt32
	default:
		return math.MaxInt64
	}
}

// encodeParts is the payload of a write.Merge op.
func encodeParts(parts []part) (payload []byte) {
	for i := range parts {
		p := &parts[i]
		payload = appendSection(payload, func(b []byte) []byte {
			b = model.AppendBytes(append(binary.AppendUvarint(b, uint64(p.rule.Index)), byte(p.fate)), p.values)
			for _, step := range p.steps {
				b = model.AppendBytes(b, step)
			}
			return b
		})
	}
	return payload
}

// merge is the plan's write.Merger.
func (r *Run) merge(label int, payload []byte, stored model.Row) (target.Change, bool, error) {
	var parts []part
	for b := range sections(payload) {
		rule, b := model.CutUvarint(b)
		p := part{item: &item{kind: put}, rule: &r.rules[rule], fate: fate(b[0])}
		p.values, b = model.CutBytes(b[1:])
		for step := range sections(b) {
			p.steps = append(p.steps, step)
		}
		parts = append(parts, p)
	}
	return r.labels[label].mergeInto(parts, stored)
}

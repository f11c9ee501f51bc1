package reconcile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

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
	if stored == nil {
		// A part that had lost to a row which is gone by now does not bring it back.
		return change, slices.ContainsFunc(parts, func(p part) bool { return p.applied() }), nil
	}
	return change, !l.agrees(change.Row, stored, false), nil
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

// merge is the plan's write.Merger. An op with no parts is a revocation.
func (r *Run) merge(label int, payload []byte, stored model.Row) (target.Change, bool, error) {
	if l := r.labels[label]; len(payload) == 0 {
		return l.unpublish(), l.isPublic(stored), nil
	}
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

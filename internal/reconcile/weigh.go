package reconcile

import (
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
)

// weigh lets the stored row and the tombstone have their say on each part, and
// returns how many parts apply.
func (w *worker) weigh(s *slot) (applied int) {
	if s.same || !w.label.consults {
		return len(s.parts)
	}
	for i := range s.parts {
		p := &s.parts[i]
		var err error
		if s.buried != nil && len(p.steps) > 0 {
			p.steps = slices.DeleteFunc(p.steps, func(step model.Row) bool { return len(p.rule.Latest) > 0 && !p.rule.newerThan(step, s.buried) })
			p.fold()
		}
		switch {
		case s.buried != nil && p.kind == put && p.fate != blanking && !s.outlives(p):
			p.fate = buried
		case s.exists && p.kind == put && p.rule.Write == mapping.Create && s.storedIsBuried(p.rule):
			// The row is only waiting for its delete, and keeps nothing out.
		case s.exists:
			if p.fate, err = p.fateOf(s.stored); err != nil {
				w.reject(p.item, 0, err.Error())
			}
		case p.kind == put && !slices.ContainsFunc(s.parts, func(p part) bool { return p.rule.Write != mapping.Update }):
			p.fate = unmatched
			w.rejectAbsent(s, p)
		}
		if p.applied() {
			applied++
		} else if p.fate != unmatched {
			w.tally.Ignored++
			w.tally.Retry = w.tally.Retry || p.rule.When != nil
		}
	}
	return applied
}

// outlives reports whether a part is newer than the key's tombstone or, if it has
// no version, whether the key has one that is.
func (s *slot) outlives(p *part) bool {
	if len(p.rule.Latest) > 0 {
		return p.rule.newerThan(p.values, s.buried)
	}
	return s.revived()
}

// revived reports whether the input or the graph has a version of the key that is
// newer than its tombstone.
func (s *slot) revived() bool {
	return slices.ContainsFunc(s.parts, func(p part) bool {
		return p.rule.newerThan(p.values, s.buried) || s.exists && p.rule.newerThan(s.stored, s.buried)
	})
}

// halfDeleted reports whether the stored row is one whose delete got no further
// than its tombstone, and which the input does not bring back.
func (s *slot) halfDeleted() bool {
	return s.buried != nil && s.verdict == wanted && s.exists && !s.revived() &&
		slices.ContainsFunc(s.parts, func(p part) bool { return s.storedIsBuried(p.rule) })
}

// storedIsBuried reports whether the stored row has a version, and a tombstone that
// is at least as new.
func (s *slot) storedIsBuried(r *rule) bool {
	return s.buried != nil && len(r.Latest) > 0 && s.stored.At(r.Latest[0]).Given() && !r.newerThan(s.stored, s.buried)
}

func (r *rule) newerThan(row model.Row, version marker.Version) bool {
	for _, column := range r.Latest {
		if order := row.At(column).Compare(version[r.label.Columns[column].Name]); order != 0 {
			return order > 0
		}
	}
	return false
}

func (w *worker) rejectAbsent(s *slot, p *part) {
	w.reject(p.item, account.Dangling, fmt.Sprintf("%s %s is not in the graph, so `write: update` has nothing to update", w.label.Name, w.name(s.key, p.item)))
}

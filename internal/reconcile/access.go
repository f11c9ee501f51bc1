package reconcile

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// restraint is the most access that a record which is not written may keep. The
// nil restraint leaves it all.
type restraint = *access

func appendRestraint(b []byte, r restraint) []byte {
	if r == nil {
		return b
	}
	return r.append(b)
}

func decodeRestraint(b []byte) restraint {
	if len(b) == 0 {
		return nil
	}
	a := decodeAccess(b)
	return &a
}

// narrow returns the access that a winner gives, less what is no longer given by a
// version that is not loaded but may be newer.
func (w *worker) narrow(s *slot, p *part, given access) access {
	for i := range s.items {
		it := &s.items[i]
		if it.kind != filtered && it.kind != malformed && it.kind != rejected || !w.rules[it.rule].Access {
			continue
		}
		if order, ruled := w.rank(it, p.item); order > 0 || !ruled {
			given = given.intersect(decodeBundle(it.extra).access)
		}
	}
	return given
}

// sharedAccess returns what all the versions of a class give: nothing, if the
// input has none.
func (w *worker) sharedAccess(s *slot, class int) restraint {
	var shared restraint
	for i := range s.items {
		if it := &s.items[i]; it.fromRecord() && w.rules[it.rule].class == class {
			given := decodeBundle(it.extra).access
			if shared != nil {
				given = given.intersect(*shared)
			}
			shared = &given
		}
	}
	if shared == nil {
		return new(access)
	}
	return shared
}

// settlePublic takes `public` from a winner that narrow does not leave it.
func (w *worker) settlePublic(s *slot) {
	for i := range s.parts {
		if p := &s.parts[i]; p.rule.Access && p.rule.Top() && !w.narrow(s, p, decodeBundle(p.extra).access).public {
			p.values = w.label.private(p.values)
		}
	}
}

// private returns row with `public` false, if it was true.
func (l *label) private(row model.Row) model.Row {
	if !l.isPublic(row) {
		return row
	}
	values := row.Values(nil, len(l.Columns))
	values[l.Public] = model.BoolValue(false)
	return model.Row(nil).AppendAll(values)
}

func (l *label) isPublic(row model.Row) bool { return l.Public >= 0 && row.At(l.Public).Int == 1 }

// touchesAccess reports whether a vertex that is not written may lose access.
func (w *worker) touchesAccess(s *slot) bool {
	return len(s.items) > 0 || w.label.sweeps(w.pass.depth)
}

// accessUnloaded reports whether the record that says if the row is public is not
// among the parts, whose fingerprint then cannot show that it no longer is.
func (w *worker) accessUnloaded(s *slot) bool {
	return w.label.Public >= 0 && !slices.ContainsFunc(s.parts, func(p part) bool { return p.rule.Access }) &&
		slices.ContainsFunc(s.items, func(it item) bool { return it.fromRecord() && w.rules[it.rule].Access })
}

// stayPublic reports whether the slot's row may stay public.
func (w *worker) stayPublic(s *slot) bool {
	if it := s.find(restrained); it != nil && s.verdict == untouched {
		limit := decodeRestraint(it.extra)
		return limit == nil || limit.public
	}
	for i := range s.parts {
		if p := &s.parts[i]; p.rule.Access || p.kind == remove {
			old := p.rule.compareVersions(p.values, s.stored) < 0
			return old || p.kind == put && w.label.isPublic(p.values)
		}
	}
	if s.verdict == unwanted {
		return false
	}
	for i := range s.items {
		if it := &s.items[i]; it.fromRecord() && w.rules[it.rule].Access {
			return w.rules[it.rule].Role == mapping.Vertex && w.sharedAccess(s, w.rules[it.rule].class).public
		}
	}
	return true
}

// revokePublic stops a stored row being public, ahead of everything else. If the
// slot gets no op of its own, record plans this one.
func (w *worker) revokePublic(s *slot) {
	if !s.exists || !w.label.isPublic(s.stored) {
		return
	}
	s.revoked, s.stored = w.opNumber(), w.label.private(s.stored)
	w.noteWithheld(s)
	w.tally.Revoked++
	w.tally.Slow++
	if s.verdict == wanted || s.verdict == untouched {
		w.tally.Updated++
	}
	w.show(revoked, s)
}

// revocation is the op that stops the slot's row being public.
func (w *worker) revocation(s *slot) write.Op {
	return write.Op{Step: write.Revoke, Label: w.label.Index, Mode: write.Merge, Key: s.encoded, Number: s.revoked, Leading: true}
}

// unpublish is the change that a revocation makes. It expects a public row, so
// that one which lands after the row's delete leaves no bare row behind.
func (l *label) unpublish() target.Change {
	public := func(is bool) model.Row {
		values := make([]model.Value, l.StoredColumns)
		values[l.Public] = model.BoolValue(is)
		return model.Row(nil).AppendAll(values)
	}
	return target.Change{Row: public(false), Expect: public(true)}
}

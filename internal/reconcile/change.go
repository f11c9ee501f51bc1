package reconcile

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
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

// store plans the write of a wanted slot whose parts have been weighed, and
// reports whether it changes the row.
func (w *worker) store(s *slot, applied int, step write.Step) (changed bool) {
	l := w.label
	forced := s.doubted() || w.Resend
	if s.same && !forced {
		w.tally.Unchanged++
		return false
	}
	best := s.best()
	op := write.Op{Step: step, Mode: target.Put, Row: s.row, At: best.at}
	if applied < len(s.parts) {
		if applied > 0 {
			op.Row = l.combine(s.parts)
		}
		// Only a row that all the parts made may be taken for them later.
		s.print = xxh3.Hash(append(slices.Clip(op.Row), 0))
	}

	var whole, replace, create, conditional bool
	for i := range s.parts {
		p := &s.parts[i]
		conditional = conditional || p.rule.conditional() && (s.exists || p.applied())
		if p.applied() {
			whole, replace, create = whole || p.rule.whole, replace || p.rule.Write == mapping.Replace, p.rule.Write == mapping.Create
		}
	}
	changed = applied > 0 && !s.same && (!s.seen || !s.exists || !l.agrees(op.Row, s.stored, replace))
	switch {
	case conditional:
		var err error
		if _, changed, err = l.mergeInto(s.parts, s.storedRow()); err != nil {
			w.reject(best.item, 0, err.Error())
			w.leave(s)
			return false
		}
		changed, forced = changed && !s.same, forced && applied > 0
		op.Mode, op.Row = write.Merge, encodeParts(s.parts)
	case applied == 0:
		forced = false
	case create && !s.exists && (!l.Edge || l.Halves == CheckNone || l.Halves == CheckRead && !s.doubted()):
		// Where one half may be there already, only a plain write makes both alike.
		op.Mode = target.Create
	case s.exists && !whole && slices.ContainsFunc(op.Row.Values(nil, len(l.Columns)), isUnset):
		op.Mode = target.Patch
	case s.seen && !s.exists && !s.doubted() && !w.Unsettled:
		op.Mode = target.Insert
	}
	if w.Verify && !s.exists && l.Expired(s.row, w.Now) {
		changed = false
	}

	switch {
	case changed || forced:
		op.Strict, op.Owned = l.Edge && best.rule.Dangling <= mapping.StubDangling, !best.rule.top()
		w.countWrite(s, &op)
		w.schedule(s, &op, ledger.Entry{State: ledger.Present, Check: best.check, Print: s.print})
	case applied == 0 && !conditional || !s.exists:
		if applied > 0 {
			w.tally.Unchanged++
		}
		w.leave(s)
	default:
		if s.revoked == 0 && applied > 0 {
			w.tally.Unchanged++
		}
		w.record(s, ledger.Entry{State: ledger.Present, Check: best.check, Print: s.print})
	}
	return changed || forced
}

func isUnset(v model.Value) bool { return v.Form == model.Unset }

func (w *worker) countWrite(s *slot, op *write.Op) {
	if op.Mode == target.Patch || op.Mode == write.Merge {
		w.tally.Slow++
	}
	if op.New = !s.exists; op.New {
		w.tally.Created++
		w.show(created, s)
		return
	}
	if s.revoked == 0 {
		w.tally.Updated++
	}
	w.show(updated, s)
	if slices.ContainsFunc(w.label.Watch, func(column int) bool { return s.stored.At(column).Given() && s.row.At(column).Form == model.Null }) {
		w.tally.Blanked++
	}
}

// erase plans the delete of a slot's row, if there may be one.
func (w *worker) erase(s *slot, step write.Step) {
	if !s.exists && !s.doubted() {
		w.leave(s)
		return
	}
	if s.exists {
		w.tally.Deleted++
		if step == write.Revoke {
			w.tally.Revoked++
			w.show(revoked, s)
		} else {
			w.show(deleted, s)
		}
	}
	if s.half {
		w.tally.Halves++
		w.showHalf(w.label, s.key, onlyArrives)
	}
	w.schedule(s, &write.Op{Step: step, Mode: target.Delete}, ledger.Entry{State: ledger.Absent, Unwanted: s.entry.Unwanted})
}

// bury plans the tombstone of a delete under `latest`.
func (w *worker) bury(s *slot) {
	p := s.best()
	if len(p.rule.Latest) == 0 || p.rule.versionless(p.item) || s.buried != nil && !p.rule.newerThan(p.values, s.buried) {
		return
	}
	version := marker.Version{}
	for _, column := range p.rule.Latest {
		version[w.label.Columns[column].Name] = p.values.At(column)
	}
	key, row := w.Markers.Tombstone(w.label.Name, s.encoded, version)
	w.tally.Buried = true
	w.ops.Add(&write.Op{Step: write.PutTombstones, Label: len(w.labels), Mode: target.Put, Key: model.AppendKey(nil, key), Row: row})
}

// leave keeps a slot's row as it is, and tells the ledger what was seen of it.
func (w *worker) leave(s *slot) {
	switch {
	case s.entry.Unwanted && s.doubted():
		s.exists = false
		w.erase(s, w.deleteStep())
	case s.revoked != 0 || s.seen && s.exists && s.entry.State == ledger.Absent:
		// No wanted row has this print, so the next record is compared afresh.
		w.record(s, ledger.Entry{State: ledger.Present, Check: s.entry.Check, Print: xxh3.Hash(append(slices.Clip(s.stored), 0))})
	case s.seen && !s.exists && s.entry.State == ledger.Present:
		w.record(s, ledger.Entry{State: ledger.Absent})
	}
}

// deleteStep returns the step in which the pass deletes its label's rows.
func (w *worker) deleteStep() write.Step {
	switch {
	case w.label.Edge && w.pass.depth > 0:
		return write.DeleteOwningEdges
	case w.label.Edge:
		return write.DeleteEdges
	case w.pass.depth > 0:
		return write.DeleteChildren
	default:
		return write.DeleteVertices
	}
}

// schedule adds an op to the plan, and to the ledger what it will make true.
func (w *worker) schedule(s *slot, op *write.Op, after ledger.Entry) {
	op.Depth = w.pass.depth
	if op.Label, op.Key, op.Number = w.label.Index, s.encoded, s.revoked; op.Number == 0 {
		op.Number = w.opNumber()
	} else {
		revocation := w.revocation(s)
		w.ops.Add(&revocation)
	}
	w.ops.Add(op)
	after.Op, after.WasAbsent, after.Twice = op.Number, !s.exists, s.revoked != 0
	if s.entry.Until >= w.Now.Unix() {
		after.Until, after.Late = s.entry.Until, s.entry.Late
		w.tally.Retry = w.tally.Retry || after.Late != after.Print
	}
	w.entries.Add(s.encoded, &after)
}

// record tells the ledger of a row that needs no write but, perhaps, to stop
// being public.
func (w *worker) record(s *slot, entry ledger.Entry) {
	if s.revoked != 0 {
		op := w.revocation(s)
		s.revoked, op.Leading = 0, false
		w.schedule(s, &op, entry)
		return
	}
	if s.doubted() {
		w.tally.Retry = true
		return
	}
	if s.entry.Until >= w.Now.Unix() {
		if entry.Until, entry.Late = s.entry.Until, s.entry.Late; entry.Late != entry.Print {
			entry.State = ledger.Doubt
		}
	}
	if entry != s.entry {
		w.entries.Add(s.encoded, &entry)
	}
}

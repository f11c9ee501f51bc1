package reconcile

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// manner is how the parts that apply want their row written.
type manner struct {
	// whole is true if no column has to be kept, and conditional if the write must
	// be one step with a read.
	whole, replace, create, conditional bool
}

func (s *slot) manner() (m manner) {
	for i := range s.parts {
		p := &s.parts[i]
		m.conditional = m.conditional || p.rule.conditional() && (s.exists || p.applied())
		if p.applied() {
			m.whole = m.whole || p.rule.whole
			m.replace = m.replace || p.rule.Write == mapping.Replace
			m.create = p.rule.Write == mapping.Create
		}
	}
	return m
}

// store plans the write of a wanted slot of whose parts that many apply, and
// reports whether anything is sent.
func (w *worker) store(s *slot, applied int) (sent bool) {
	resend := applied > 0 && (s.doubted() || w.Resend)
	if s.same && !resend {
		w.tally.Unchanged++
		return false
	}
	best, m := s.best(), s.manner()
	// Filling a struct in place saves a copy, which is slow so soon after the writes.
	var op write.Op
	op.Step, op.Row, op.At = w.putStep(), s.row, best.at
	if applied < len(s.parts) {
		op.Row = w.label.combine(s.parts)
		s.print = foreignPrint(op.Row)
	}
	changed, err := w.changes(s, op.Row, applied, m)
	if err != nil {
		w.reject(best.item, 0, err.Error())
		w.leave(s)
		return false
	}
	var after ledger.Entry
	after.State, after.Check, after.Print = ledger.Present, best.check, s.print

	if changed || resend {
		if op.Mode = w.mode(s, op.Row, m); op.Mode == write.Merge {
			op.Row = encodeParts(s.parts)
		}
		op.Owned, op.Strict = !best.rule.Top(), best.rule.strict()
		w.countWrite(s, &op)
		w.schedule(s, &op, &after)
		return true
	}
	if applied > 0 && s.revoked == 0 {
		w.tally.Unchanged++
	}
	if s.exists && (applied > 0 || m.conditional) {
		w.record(s, after)
	} else {
		w.leave(s)
	}
	return false
}

// foreignPrint is the print of a row that no record's parts add up to, so that the
// next record of its key is compared afresh.
func foreignPrint(row model.Row) uint64 { return xxh3.HashSeed(row, 1) }

// changes reports whether writing row would change the graph.
func (w *worker) changes(s *slot, row model.Row, applied int, m manner) (changed bool, err error) {
	switch {
	case s.same, w.Verify && !s.exists && w.label.Expired(s.row, w.Now):
		return false, nil
	case m.conditional:
		_, changed, err = w.label.mergeInto(s.parts, s.storedRow())
		return changed, err
	default:
		there := s.seen && s.exists && w.label.agrees(row, s.stored, m.replace)
		return applied > 0 && !there, nil
	}
}

// mode returns the cheapest way to write a row that loses nothing.
func (w *worker) mode(s *slot, row model.Row, m manner) target.Mode {
	l := w.label
	// Where one half may be there already, only a plain write makes both alike.
	mayBeHalf := l.Halves == CheckAll || l.Halves == CheckRead && s.doubted()
	switch {
	case m.conditional:
		return write.Merge
	case m.create && !s.exists && !mayBeHalf:
		return target.Create
	case s.exists && !m.whole && slices.ContainsFunc(row.Values(nil, len(l.Columns)), isUnset):
		return target.Patch
	default:
		return w.plainMode(s)
	}
}

func (w *worker) plainMode(s *slot) target.Mode {
	if s.seen && !s.exists && !s.doubted() && !w.Unsettled {
		return target.Insert
	}
	return target.Put
}

// strict reports whether the rule's rows are edges that may not be written without
// their ends.
func (r *rule) strict() bool {
	return r.label.Edge && (r.Dangling == mapping.RejectDangling || r.Dangling == mapping.StubDangling)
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
	// To its guard, a mirror that empties its share of a row deletes a record.
	if p := &s.parts[0]; p.fate == blanking && slices.ContainsFunc(p.rule.Columns, s.blanks) {
		w.tally.Swept++
	}
	if slices.ContainsFunc(w.label.Watch, s.blanks) {
		w.tally.Blanked++
	}
}

// blanks reports whether the slot's row takes a stored value away.
func (s *slot) blanks(column int) bool {
	return s.stored.At(column).Given() && s.row.At(column).Form == model.Null
}

// discard deletes a row for a cause, which is remove or swept. A vertex that an
// edge may want back as a stub waits for the stub pass.
func (w *worker) discard(s *slot, cause kind) {
	if w.label.stubbed && !w.pass.stubs && s.mayExist() {
		// Its revocation goes along, to share a number with the op that the ledger hears of.
		w.emit(stubStream, w.label.Index, s.key, &item{kind: cause, row: binary.AppendUvarint(nil, s.revoked)})
		return
	}
	if cause == swept && s.exists {
		w.tally.Swept++
	}
	w.erase(s, w.deleteStep())
}

// erase plans the delete of a slot's row, if there may be one.
func (w *worker) erase(s *slot, step write.Step) {
	if !s.mayExist() {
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
	w.schedule(s, &write.Op{Step: step, Mode: target.Delete}, &ledger.Entry{State: ledger.Absent, Unwanted: s.entry.Unwanted})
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
	op := write.Op{Step: write.PutTombstones, Label: len(w.labels), Mode: target.Put, Key: model.AppendKey(nil, key), Row: row}
	if !s.mayExist() {
		// With no delete to follow, only this op can tell the ledger that the key is in
		// doubt for as long as the tombstone may land late.
		op.Number, s.entry.State = w.opNumber(), ledger.Absent
		w.expect(s, &ledger.Entry{State: ledger.Absent, Op: op.Number})
	}
	w.ops.Add(&op)
}

// leave keeps a slot's row as it is, and tells the ledger what was seen of it.
func (w *worker) leave(s *slot) {
	switch {
	case s.entry.Unwanted && s.doubted() && s.verdict == wanted && s.exists && s.revoked == 0:
		// A late request has brought the row back, and now a record has its key again.
		s.entry.Unwanted = false
		w.entries.Add(s.encoded, &s.entry)
	case s.entry.Unwanted && s.doubted():
		s.exists = false
		w.discard(s, remove)
	case s.revoked != 0 || s.seen && s.exists && s.entry.State == ledger.Absent:
		w.record(s, ledger.Entry{State: ledger.Present, Check: s.entry.Check, Print: foreignPrint(s.stored)})
	case s.seen && !s.exists && s.entry.State == ledger.Present:
		w.record(s, ledger.Entry{State: ledger.Absent})
	}
}

// putStep returns the step in which the pass writes its label's rows.
func (w *worker) putStep() write.Step {
	switch {
	case w.label.Edge && w.pass.depth > 0:
		return write.PutOwningEdges
	case w.label.Edge:
		return write.PutEdges
	case w.pass.depth > 0:
		return write.PutChildren
	default:
		return write.PutVertices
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
func (w *worker) schedule(s *slot, op *write.Op, after *ledger.Entry) {
	op.Depth = w.pass.depth
	if op.Label, op.Key, op.Number = w.label.Index, s.encoded, s.revoked; op.Number == 0 {
		op.Number = w.opNumber()
	} else {
		revocation := w.revocation(s)
		w.ops.Add(&revocation)
	}
	w.ops.Add(op)
	after.Op = op.Number
	w.expect(s, after)
}

// expect tells the ledger what the entry's op will make true.
func (w *worker) expect(s *slot, after *ledger.Entry) {
	after.WasAbsent, after.Twice = !s.exists, s.revoked != 0
	if s.entry.Until >= w.Now.Unix() {
		after.Until, after.Late = s.entry.Until, s.entry.Late
		w.tally.Retry = w.tally.Retry || after.Late != after.Print
	}
	w.entries.Add(s.encoded, after)
}

// record tells the ledger of a row that needs no write but, perhaps, to stop
// being public.
func (w *worker) record(s *slot, entry ledger.Entry) {
	if s.revoked != 0 {
		op := w.revocation(s)
		s.revoked, op.Leading = 0, false
		w.schedule(s, &op, &entry)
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

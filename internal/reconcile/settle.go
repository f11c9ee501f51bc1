package reconcile

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// settle turns a key's items into a verdict, using nothing that is stored.
func (w *worker) settle(s *slot) {
	if len(s.items) > 1 {
		slices.SortFunc(s.items, func(a, b item) int { return a.compare(&b) })
	}
	switch {
	case len(s.items) == 0:
		return
	case w.collides(s):
		s.verdict = untouched
		return
	case w.pass.stubs:
		w.settleStub(s)
		return
	case len(s.items) == 1 && s.items[0].kind == put && (w.label.mirror == nil || len(w.label.rules) == 1):
		w.addWinner(s, &s.items[0], nil)
		s.verdict = wanted
	default:
		w.settleClasses(s)
	}
	if s.verdict == wanted {
		if w.label.Public >= 0 {
			w.settlePublic(s)
		}
		s.row = w.label.combine(s.parts)
		s.print = fingerprint(s.row, s.parts)
	}
}

func fingerprint(row model.Row, parts []part) uint64 {
	sum := xxh3.Hash(row)
	for i := range parts {
		for _, step := range parts[i].steps {
			sum = xxh3.HashSeed(step, sum)
		}
	}
	return sum
}

func (w *worker) settleClasses(s *slot) {
	blocked := false
	var settled []int
	for i := range s.items {
		first := &s.items[i]
		blocked = blocked || first.kind == spared || first.kind == restrained || first.kind == malformed
		class := w.rules[first.rule].class
		if !first.competes() || slices.Contains(settled, class) {
			continue
		}
		settled = append(settled, class)
		rivals := w.rivals[:0]
		for j := i; j < len(s.items); j++ {
			if it := &s.items[j]; it.competes() && w.rules[it.rule].class == class {
				rivals = append(rivals, it)
			}
		}
		w.rivals = rivals
		if winner := w.contest(s, rivals); winner != nil {
			w.addWinner(s, winner, rivals)
		} else {
			blocked = true
		}
	}

	switch {
	case len(s.parts) > 0:
		w.settleParts(s)
	case s.find(orphaned) != nil:
		s.verdict = unwanted
	case blocked:
		s.verdict = untouched
	}
}

// contest returns the one of a class's items that counts, or nil if none may.
func (w *worker) contest(s *slot, rivals []*item) *item {
	rule := &w.rules[rivals[0].rule]
	if rule.adds {
		// Every record counts towards a sum, so a bad one takes no other with it.
		if rivals = slices.DeleteFunc(slices.Clone(rivals), func(it *item) bool { return it.kind == rejected }); len(rivals) == 0 {
			return nil
		}
	}
	winner, differ, ruled := rivals[0], false, false
	for _, it := range rivals[1:] {
		differ = differ || !rule.sameRecord(it, rivals[0])
		order, ok := w.rank(it, winner)
		if ruled = ruled || ok; order > 0 {
			winner = it
		}
	}
	if differ && !ruled {
		w.rejectRivals(s, rivals)
		return nil
	}
	if differ && !rule.adds {
		w.tally.Conflicts++
	}
	var summed map[string]bool
	if rule.adds {
		summed = map[string]bool{string(winner.row): true}
	}
	for _, it := range rivals {
		switch {
		case it == winner || it.kind == rejected:
		case rule.adds && !summed[string(it.row)]:
			summed[string(it.row)] = true
		default:
			w.outranked(it)
		}
	}
	if winner.kind == rejected {
		return nil
	}
	return winner
}

// sameRecord reports whether two items say the same, leaving aside the props
// whose values merge.
func (r *rule) sameRecord(a, b *item) bool {
	if a.kind != b.kind || a.kind == rejected || !r.label.Edge && a.kind == put && !bytes.Equal(a.extra, b.extra) {
		return false
	}
	if len(r.Merges) == 0 {
		return bytes.Equal(a.row, b.row)
	}
	return !slices.ContainsFunc(r.Columns, func(column int) bool {
		return r.mergeOf(column) == nil && !a.row.At(column).Equal(b.row.At(column))
	})
}

// rank is positive if a outranks b. When no rule settles it, ruled is false and
// the later item comes first.
func (w *worker) rank(a, b *item) (order int, ruled bool) {
	ruleA, ruleB := &w.rules[a.rule], &w.rules[b.rule]
	order = a.compare(b)
	later := ruleA
	if order < 0 {
		later = ruleB
	}
	policy := later.Duplicates
	if policy == mapping.RejectAll {
		policy = max(ruleA.Duplicates, ruleB.Duplicates)
	}
	if policy == mapping.KeepFirst {
		order = -order
	}
	if len(ruleA.Latest) == 0 || !slices.Equal(ruleA.Latest, ruleB.Latest) || ruleA.versionless(a) || ruleB.versionless(b) {
		return order, policy != mapping.RejectAll
	}
	for _, column := range ruleA.Latest {
		// A version that cannot be read may be the highest.
		versionA, versionB := a.row.At(column), b.row.At(column)
		switch {
		case !versionA.Given() && !versionB.Given():
			return order, true
		case !versionA.Given():
			return 1, true
		case !versionB.Given():
			return -1, true
		case versionA.Compare(versionB) != 0:
			return versionA.Compare(versionB), true
		}
	}
	return order, true
}

// versionless reports whether an item is a stream's tombstone under `latest`. It
// deletes whatever came before it, and whatever comes after it stands.
func (r *rule) versionless(it *item) bool {
	return it.kind == remove && len(r.Latest) > 0 && !it.row.At(r.Latest[0]).Given()
}

// settleParts decides between the winners of different classes.
func (w *worker) settleParts(s *slot) {
	slices.SortStableFunc(s.parts, func(a, b part) int {
		// With no rule between them, a delete beats another source's props.
		order, ruled := w.rank(a.item, b.item)
		if !ruled && a.kind != b.kind {
			return int(a.kind) - int(b.kind)
		}
		return order
	})
	keepFrom := 0
	for i := range s.parts {
		if s.parts[i].kind == remove {
			keepFrom = min(i+1, len(s.parts)-1)
		}
	}
	for i := range keepFrom {
		w.outranked(s.parts[i].item)
	}
	afresh := keepFrom > 0
	if s.parts = s.parts[keepFrom:]; s.best().kind == remove {
		s.verdict = unwanted
		return
	}
	if afresh && !slices.ContainsFunc(s.parts, func(p part) bool { return p.rule.Write != mapping.Update }) {
		// An update finds nothing after a delete.
		for i := range s.parts {
			w.rejectAbsent(s, &s.parts[i])
		}
		s.parts, s.verdict = w.window.parts[len(w.window.parts)-len(s.parts)-1:][:1], unwanted
		return
	}

	if w.partsClash(s) {
		rivals := make([]*item, len(s.parts))
		for i := range s.parts {
			rivals[i] = s.parts[i].item
		}
		w.rejectRivals(s, rivals)
		s.parts, s.verdict = nil, untouched
		return
	}
	s.verdict = wanted
	w.blankAbsentMirror(s)
}

// partsClash reports whether two parts set one prop differently with no rule to
// settle it.
func (w *worker) partsClash(s *slot) bool {
	differ := false
	for i, a := range s.parts {
		for _, b := range s.parts[:i] {
			if slices.ContainsFunc(a.rule.Columns, func(column int) bool {
				other := b.values.At(column)
				return other.Form != model.Unset && a.rule.mergeOf(column) == nil && !other.Equal(a.values.At(column))
			}) {
				if _, ruled := w.rank(a.item, b.item); !ruled {
					return true
				}
				differ = true
			}
		}
	}
	if differ {
		w.tally.Conflicts++
	}
	return false
}

// blankAbsentMirror empties a mirror's share of a row that only other sources
// still have, as a clean load would leave it.
func (w *worker) blankAbsentMirror(s *slot) {
	mirror := w.label.mirror
	if mirror == nil || w.label.Hold == HoldAll {
		return
	}
	has := func(kinds ...kind) bool {
		return slices.ContainsFunc(s.items, func(it item) bool { return slices.Contains(kinds, it.kind) && w.rules[it.rule].class == mirror.class })
	}
	if has(put, remove, rejected, malformed) {
		return
	}
	if w.label.Hold == HoldDeletes {
		if mirror.Access && !has(filtered) {
			// The share stays but not its access, as for a filtered record that gives none.
			s.items = append(slices.Clip(s.items), item{kind: filtered, rule: uint32(mirror.Index)})
		}
		return
	}
	values := make([]model.Value, len(w.label.Columns))
	for _, column := range mirror.Columns {
		if !w.label.Columns[column].NotNull {
			values[column] = model.NullValue()
		}
	}
	blank := &item{kind: put, rule: uint32(mirror.Index), at: s.best().at, row: model.Row(nil).AppendAll(values)}
	s.parts = append([]part{{item: blank, rule: mirror, values: blank.row, fate: blanking}}, s.parts...)
}

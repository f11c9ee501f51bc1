package reconcile

import (
	"slices"

	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
)

// Most elements of most runs are edges that have not changed. Where nothing but
// its fingerprint could speak against such an edge, it is spared the window.

// routine reports whether that is so for a label.
func (w *worker) routine(l *label) bool {
	if !l.Edge || l.listed || l.Halves == CheckAll || w.Resend || l.mirror != nil && len(l.rules) > 1 {
		return false
	}
	return !slices.ContainsFunc(l.rules, func(r *rule) bool {
		if r.Dangling == mapping.AllowDangling {
			return len(r.Merges) > 0
		}
		return len(r.Merges) > 0 || r.Dangling != mapping.RejectDangling || slices.ContainsFunc(slices.Concat(r.endTags(0), r.endTags(1)), func(tag *mapping.Label) bool {
			return w.labels[tag.Index].lacking || w.labels[tag.Index].listed
		})
	})
}

// passUnchanged counts and drops the window's newest slot if the ledger vouches
// for its only item.
func (w *worker) passUnchanged(s *slot, within *scope) bool {
	it := &s.items[0]
	if len(s.items) > 1 || it.kind != put || s.entry.State != ledger.Present || within != nil && within.listed ||
		s.entry.Check != it.check || s.entry.Print != fingerprint(it.row, nil) {
		return false
	}
	w.tally.Unchanged++
	w.tally.Existing++
	w.judged += int64(min(it.facts, 1))
	w.window.dropLast()
	return true
}

package reconcile

import (
	"bytes"
	"slices"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/write"
)

// Most elements of a first load are edges with one record each, between vertices
// of the same run. Nothing has to be decided about those, so they are spared the
// window.

// plainEdges is how many of them have their ends looked up together.
const plainEdges = 64

// plainEdge is a record that may be such an edge.
type plainEdge struct {
	extsort.Record
	item   item
	places [2]ledger.Place
}

// plain reports whether a label's edges may be so: the graph has none, or is not asked.
func (w *worker) plain(l *label) bool {
	unread := w.Blind && !l.listed && !slices.ContainsFunc(l.rules, func(r *rule) bool { return !r.whole })
	return l.Edge && (l.Empty || unread) && !l.consults && !w.Verify && l.Halves != CheckAll && (l.mirror == nil || len(l.rules) == 1)
}

// passPlain plans such edges until it meets another. The window is empty, and the
// ledger has no entry left in the bucket.
func (w *worker) passPlain(wants *wantCursor) {
	// Looking far ahead pays only once the first few have passed.
	for most := 1; wants.on(w.label); most = min(4*most, plainEdges) {
		edges := w.peekPlain(wants, most)
		planned := 0
		for planned < len(edges) && w.planPlain(&edges[planned]) {
			planned++
		}
		if planned > 0 {
			wants.Skip(planned - 1)
			wants.advance()
		}
		if planned < most {
			return
		}
	}
}

// peekPlain returns the next records that are each the only item of an edge, and
// warms their ends.
func (w *worker) peekPlain(wants *wantCursor, most int) []plainEdge {
	edges := &w.plainEdges
	w.cells = w.cells[:0]
	count := 0
	for more := wants.Peek(0, &edges[0].Record); more && count < most; count++ {
		e, next := &edges[count], &edges[count+1].Record
		more = wants.Peek(count+1, next)
		if e.item.decode(e.Value); e.item.kind != put || labelOf(e.Order) != w.label.Index || more && next.Order == e.Order && bytes.Equal(next.Key, e.Key) {
			break
		}
		src, rest := model.CutBytes(e.Key)
		dst, _ := model.CutBytes(rest)
		e.places[0], e.places[1] = ledger.PlaceOf(src), ledger.PlaceOf(dst)
		w.noteCells(&w.rules[e.item.rule], &e.places)
	}
	w.warmCells()
	return edges[:count]
}

// planPlain is false, and does nothing, if an end of the edge is in question.
func (w *worker) planPlain(e *plainEdge) bool {
	rule := &w.rules[e.item.rule]
	if rule.Dangling != mapping.AllowDangling && (w.presenceOf(rule.endTags(0), e.places[0]) != present || w.presenceOf(rule.endTags(1), e.places[1]) != present) {
		return false
	}
	s := &w.plainSlot
	s.encoded, s.seen = e.Key, w.label.Empty
	var op write.Op
	op.Step, op.Mode, op.Row, op.At = w.putStep(), w.plainMode(s), e.item.row, e.item.at
	op.New, op.Owned, op.Strict = true, !rule.Top(), rule.strict()
	var after ledger.Entry
	after.State, after.Check, after.Print = ledger.Present, e.item.check, fingerprint(e.item.row, nil)
	w.schedule(s, &op, &after)
	w.tally.Named++
	w.tally.Created++
	w.judged += int64(min(e.item.facts, 1))
	return true
}

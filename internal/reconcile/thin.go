package reconcile

import (
	"encoding/binary"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
)

// thinningItems is how many items a key may gather before some are dropped.
const thinningItems = 4096

// thin drops the items that cannot matter any more, so that memory does not grow
// with the repeats and versions of one key. The slot is the window's newest.
func (w *worker) thin(s *slot) {
	var kept []item
	var buffer []byte
	best := map[string]int{}
	for _, it := range s.items {
		buffer = w.appendGroup(buffer[:0], &it)
		at, met := best[string(buffer)]
		if !met && w.joinsConflict(s, &it, kept) {
			continue
		}
		if !met {
			best[string(buffer)], kept = len(kept), append(kept, it)
			continue
		}
		if w.prevails(&it, &kept[at]) {
			it, kept[at] = kept[at], it
		}
		if it.kind == put || it.kind == remove {
			w.outranked(&it)
		}
	}
	w.window.items = w.window.items[:len(w.window.items)-len(s.items)]
	s.items, w.window.slab = nil, nil
	for i := range kept {
		buffer = kept[i].append(buffer[:0])
		w.window.addItem(s, buffer)
	}
}

// joinsConflict rejects an item at once if the items kept so far are enough to
// show that its key has records which differ, and which no rule settles.
func (w *worker) joinsConflict(s *slot, it *item, kept []item) bool {
	rule := &w.rules[it.rule]
	if it.kind != put || len(kept) < 2*namedRivals || len(w.label.rules) > 1 || rule.settles() || rule.Access || len(rule.Merges) > 0 {
		return false
	}
	var rivals []*item
	for i := range 2 * namedRivals {
		if kept[i].kind == put && kept[i].check == it.check && (len(rivals) == 0 || !rule.sameRecord(&kept[i], rivals[0])) {
			rivals = append(rivals, &kept[i])
		}
	}
	if len(rivals) < 2 {
		return false
	}
	w.rejectRival(s, it, rivals, " and more")
	return true
}

// settles reports whether the rule can choose among records that differ.
func (r *rule) settles() bool { return len(r.Latest) > 0 || r.Duplicates != mapping.RejectAll }

// appendGroup appends what is the same for the items of which only the best matters.
func (w *worker) appendGroup(b []byte, it *item) []byte {
	b = binary.LittleEndian.AppendUint64(binary.AppendUvarint(append(b, byte(it.kind)), uint64(it.rule)), it.check)
	if it.kind == stub {
		return b
	}
	rule := &w.rules[it.rule]
	settled := it.kind <= remove && len(rule.Merges) == 0 && rule.settles()
	switch {
	case !settled:
		return append(model.AppendBytes(b, it.row), it.extra...)
	case rule.Access:
		// Every version narrows the access of a record whose winner is rejected.
		return decodeBundle(it.extra).access.append(b)
	default:
		return b
	}
}

func (w *worker) prevails(a, b *item) bool {
	if !a.fromRecord() {
		return a.compare(b) < 0
	}
	order, _ := w.rank(a, b)
	return order > 0
}
